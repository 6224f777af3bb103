#include "base/text_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/descriptor.hpp"
#include "base/text.hpp"

namespace hawser {

Result<std::string> read_text_file(std::string_view kind, const std::string& path, std::size_t limit) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string text;
    std::array<char, 4096> block;
    ssize_t got = -1;
    while (file && text.size() <= limit && (got = read(file.get(), block.data(), block.size())) > 0)
        text.append(block.data(), got);
    if (got < 0)
        return Error{Fault::invalid, system_error(fmt::format("cannot read {} {}", kind, path)).message};
    if (const bool large = limit >= 1 << 20; text.size() > limit)
        return Error{Fault::invalid, fmt::format("{} {} is over the limit of {} {}", kind, path,
                                                 limit >> (large ? 20 : 10), large ? "MiB" : "KiB")};
    // Windows writes UTF-16 unasked. All that matters here is ASCII, which is that without its zero bytes.
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) std::erase(text.erase(0, 2), '\0');
    if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
    return text;
}

std::vector<TextLine> meaningful_lines(std::string_view text) {
    std::vector<TextLine> lines;
    for (int number = 1; !text.empty(); ++number) {
        std::string_view line = text.substr(0, text.find_first_of("\r\n"));
        text.remove_prefix(line.size());
        text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
        line = trimmed(line.substr(0, line.find('#')));
        if (!line.empty()) lines.push_back({number, line});
    }
    return lines;
}

}  // namespace hawser
