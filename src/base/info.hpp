// Hints: text keys with text values, kept in the order in which the keys were first set.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hawser {

class Info {
public:
    struct Entry {
        std::string key;
        std::string value;
    };

    const std::vector<Entry>& entries() const { return entries_; }
    // The view lasts until the next change.
    std::optional<std::string_view> find(std::string_view key) const;

    void set(std::string_view key, std::string_view value);
    // False if there was no such key.
    bool erase(std::string_view key);

private:
    std::vector<Entry> entries_;
};

}  // namespace hawser
