// What --json prints. Fields are only ever added: docs/cli.md lists them.
#pragma once

#include <json/value.h>

#include <string>
#include <string_view>

namespace hawser::cli {

// Bytes that are not UTF-8 become U+FFFD.
Json::Value json_text(std::string_view text);

template <typename Texts>
Json::Value json_texts(const Texts& texts) {
    Json::Value list(Json::arrayValue);
    for (const auto& text : texts) list.append(json_text(text));
    return list;
}

// In ASCII.
std::string json_document(const Json::Value& document);
// On standard output.
void print_json(const Json::Value& document);

}  // namespace hawser::cli
