#include "base/info.hpp"

namespace hawser {

std::optional<std::string_view> Info::find(std::string_view key) const {
    for (const Entry& entry : entries_)
        if (entry.key == key) return entry.value;
    return std::nullopt;
}

void Info::set(std::string_view key, std::string_view value) {
    for (Entry& entry : entries_) {
        if (entry.key != key) continue;
        entry.value = value;
        return;
    }
    entries_.push_back({std::string(key), std::string(value)});
}

bool Info::erase(std::string_view key) {
    return std::erase_if(entries_, [&](const Entry& entry) { return entry.key == key; }) != 0;
}

}  // namespace hawser
