#include "cli/output.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "base/text.hpp"

namespace hawser::cli {
namespace {

constexpr std::size_t line_width = 100;

// In characters of UTF-8.
std::size_t width_of(std::string_view text) {
    return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

std::string wrapped(std::string_view text, std::size_t indent) {
    std::string lines;
    std::size_t column = 0;
    for (const std::string_view word : split(text, ' ')) {
        if (column != 0 && column + 1 + width_of(word) > line_width) {
            lines += '\n';
            column = 0;
        }
        const std::size_t gap = column == 0 ? indent : 1;
        lines.append(gap, ' ').append(word);
        column += gap + width_of(word);
    }
    return lines + '\n';
}

Table::Table(std::vector<std::string> headings) {
    for (std::string& heading : headings) {
        to_right_.push_back(heading.starts_with('>'));
        if (to_right_.back()) heading.erase(0, 1);
    }
    add(std::move(headings));
}

void Table::add(std::vector<std::string> cells) {
    cells.resize(to_right_.size());
    for (std::string& cell : cells) cell = printable(cell);
    rows_.push_back(std::move(cells));
}

std::string Table::text(std::size_t indent) const {
    std::vector<std::size_t> widths(to_right_.size());
    for (const auto& row : rows_)
        for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
    std::string lines;
    for (const auto& row : rows_) {
        std::string line(indent, ' ');
        for (std::size_t i = 0; i < row.size(); ++i) {
            const std::size_t padding = widths[i] - width_of(row[i]);
            line.append(to_right_[i] ? padding : 0, ' ').append(row[i]);
            line.append(to_right_[i] ? 2 : padding + 2, ' ');
        }
        line.erase(line.find_last_not_of(' ') + 1);
        lines.append(line).append("\n");
    }
    return lines;
}

}  // namespace hawser::cli
