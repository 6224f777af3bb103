// Files that people write, in whatever editor.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace hawser {

// Without its byte-order mark. Errors call it "`kind` `path`". `limit` is a number of whole KiB.
Result<std::string> read_text_file(std::string_view kind, const std::string& path, std::size_t limit);

struct TextLine {
    int number;
    std::string_view text;
};

// The lines that say something, trimmed and without their # comments. LF, CRLF and CR all end a line.
std::vector<TextLine> meaningful_lines(std::string_view text);

}  // namespace hawser
