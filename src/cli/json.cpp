#include "cli/json.hpp"

#include <json/writer.h>

#include <algorithm>
#include <string>

#include "base/text.hpp"
#include "cli/output.hpp"

namespace hawser::cli {

Json::Value json_text(std::string_view text) {
    std::string valid;
    while (!text.empty()) {
        const std::size_t length = character_length(text);
        valid += length == 0 ? "\xef\xbf\xbd" : text.substr(0, length);
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return valid;
}

std::string json_document(const Json::Value& document) {
    Json::StreamWriterBuilder writer;
    writer["indentation"] = "  ";
    writer["precision"] = 12;
    writer["enableYAMLCompatibility"] = true;  // No space before a colon.
    return Json::writeString(writer, document) + '\n';
}

void print_json(const Json::Value& document) { print(json_document(document)); }

}  // namespace hawser::cli
