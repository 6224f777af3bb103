#include "base/text_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/descriptor.hpp"
#include "base/text.hpp"

// glibc's own. Where GNU libiconv's header comes first, as in a conda environment, it would lead to that
// library.
extern "C" {
void* iconv_open(const char* to, const char* from);
std::size_t iconv(void* converter, char** input, std::size_t* unread, char** output, std::size_t* unwritten);
int iconv_close(void* converter);
}

namespace hawser {
namespace {

using namespace std::string_view_literals;

struct WideEncoding {
    std::string_view mark;
    std::string_view newline;
    const char* name;
    const char* iconv_name;
};

// UTF-32's mark starts with UTF-16's, so it comes first.
constexpr std::array wide_encodings{WideEncoding{"\xff\xfe\0\0"sv, "\n\0\0\0"sv, "UTF-32", "UTF-32LE"},
                                    WideEncoding{"\xff\xfe"sv, "\n\0"sv, "UTF-16", "UTF-16LE"},
                                    WideEncoding{"\xfe\xff"sv, "\0\n"sv, "UTF-16", "UTF-16BE"}};

// The length of the wide line that the text starts with, or 0 if it starts with an 8-bit line, such as
// `echo >>` adds to a wide file. Such a line has no zero byte, whereas a wide newline has.
std::size_t wide_line_length(std::string_view text, std::string_view newline) {
    const std::size_t stop = text.find_first_of("\n\0"sv);
    if (stop == text.npos || (text[stop] == '\n' && !text.substr(stop).starts_with(newline))) return 0;
    for (std::size_t at = 0; at < text.size(); at += newline.size())
        if (text.substr(at).starts_with(newline)) return at + newline.size();
    // The wide text has no final newline. If 8-bit lines follow, they start after its last zero byte's unit.
    return text.ends_with('\n') ? (text.rfind('\0') / newline.size() + 1) * newline.size() : text.size();
}

Result<std::string> wide_to_utf8(std::string_view text, const WideEncoding& encoding) {
    std::string utf8;
    for (std::string_view rest = text.substr(encoding.mark.size()); !rest.empty();) {
        const std::size_t wide = wide_line_length(rest, encoding.newline);
        const std::string_view line =
            rest.substr(0, wide != 0 ? wide : std::min(rest.find('\n'), rest.size() - 1) + 1);
        std::string converted(2 * wide, '\0');
        const std::size_t good =
            wide != 0 ? convert_text(line, encoding.iconv_name, converted, "UTF-8") : line.size();
        if (good != line.size())
            return Error{Fault::invalid, fmt::format("cannot be read as {} past byte {}; save it as UTF-8",
                                                     encoding.name, text.size() - rest.size() + good)};
        utf8 += wide != 0 ? converted : line;
        rest.remove_prefix(line.size());
    }
    return utf8;
}

}  // namespace

std::size_t convert_text(std::string_view bytes, const char* from, std::string& room, const char* to) {
    char* input = const_cast<char*>(bytes.data());
    char* output = room.data();
    std::size_t unread = bytes.size();
    std::size_t unwritten = room.size();
    if (void* converter = iconv_open(to, from); reinterpret_cast<std::intptr_t>(converter) != -1) {
        iconv(converter, &input, &unread, &output, &unwritten);
        iconv_close(converter);
    }
    room.resize(room.size() - unwritten);
    return bytes.size() - unread;
}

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
    for (const WideEncoding& encoding : wide_encodings) {
        if (!text.starts_with(encoding.mark)) continue;
        auto utf8 = wide_to_utf8(text, encoding);
        return utf8 ? utf8 : Error{Fault::invalid, fmt::format("{} {} {}", kind, path, utf8.error().message)};
    }
    return text.erase(0, text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

std::string with_plain_spaces(std::string_view text) {
    constexpr std::string_view no_break = "\xc2\xa0";
    std::string plain;
    for (; !text.empty(); text.remove_prefix(text.starts_with(no_break) ? no_break.size() : 1))
        plain += text.starts_with('\t') || text.starts_with(no_break) ? ' ' : text[0];
    return plain;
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
