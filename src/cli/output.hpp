// What commands print. main() reports a failure to write.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace hawser::cli {

// As it is, on standard output. Users' text goes through printable() first.
void print(std::string_view text);

// Breaks a paragraph into lines, each indented and ended.
std::string wrapped(std::string_view text, std::size_t indent);

class Table {
public:
    // A heading that starts with '>' aligns its column to the right.
    explicit Table(std::vector<std::string> headings);

    // Cells may hold users' text.
    void add(std::vector<std::string> cells);
    std::string text(std::size_t indent = 0) const;

private:
    std::vector<bool> to_right_;
    std::vector<std::vector<std::string>> rows_;
};

}  // namespace hawser::cli
