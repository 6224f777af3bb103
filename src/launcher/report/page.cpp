#include "launcher/report/page.hpp"

#include "launcher/report/document.hpp"
#include "report_page.hpp"

namespace hawser::launcher::report {

Result<> write_page(const Records& records, OutputFile& file) {
    constexpr std::string_view marker = "{{data}}";
    const std::string_view page = page_text;
    const std::size_t place = page.find(marker);
    file.write(page.substr(0, place));
    // With no `<` in it, nothing in the data can end its element or open a comment.
    for (const char& letter : document_of(records))
        file.write(letter == '<' ? "\\u003c" : std::string_view(&letter, 1));
    file.write(page.substr(place + marker.size()));
    return file.finish();
}

}  // namespace hawser::launcher::report
