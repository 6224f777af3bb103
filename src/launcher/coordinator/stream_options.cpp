#include "launcher/coordinator/stream_options.hpp"

#include "base/text.hpp"

namespace hawser::launcher {
namespace {

Result<> read_pattern_into(Parser& parser, std::string& pattern) {
    if (!is_pattern(parser.value))
        return parser.expected("text in which a % comes before r, h, p, g, t or %");
    pattern = parser.value;
    return {};
}

// Open MPI's two layouts. In its names, 1 is the number of the first job.
Result<> read_files(Parser& parser, std::string_view typed, bool as_folder) {
    OutputPolicy& output = parser.line.output;
    output.copies = true;
    bool names_job = true;
    for (std::size_t colon = 0; (colon = typed.find_last_of(":,")) != std::string_view::npos;
         typed = typed.substr(0, colon)) {
        const std::string qualifier = lower_case(typed.substr(colon + 1));
        if (qualifier == "nocopy")
            output.copies = false;
        else if (qualifier == "nojobid")
            names_job = false;
        else if (qualifier != "copy" && qualifier != "raw")
            break;
    }
    if (typed.empty()) return parser.expected("a path");
    const std::string base = literal_pattern(typed) + (!names_job ? "" : as_folder ? "/1" : ".1");
    if (as_folder)
        output.files = {base + "/rank.%R/stdout", base + "/rank.%R/stderr"};
    else
        output.files = {base + ".%R.out", base + ".%R.err"};
    return {};
}

// Commas part the forms, but also the qualifiers of one, as in tag,dir=out:nojobid,nocopy.
std::vector<std::string> forms_in(std::string_view list) {
    std::vector<std::string> forms;
    for (const std::string_view piece : split(list, ',')) {
        const std::string word = lower_case(piece);
        if (!forms.empty() && (word == "nocopy" || word == "copy" || word == "nojobid" || word == "raw"))
            forms.back() += ":" + word;
        else
            forms.emplace_back(piece);
    }
    return forms;
}

}  // namespace

Result<> read_input_ranks(Parser& parser) {
    std::vector<RankRange>& ranges = parser.line.input_ranks;
    ranges.clear();
    parser.line.input_for_all = parser.value == "all";
    if (parser.value == "none" || parser.value == "all") return {};
    for (const std::string_view range : split(parser.value, ',')) {
        const std::size_t dash = range.find('-');
        const std::int64_t first = parse_integer(range.substr(0, dash)).value_or(-1);
        const std::int64_t last = parse_integer(range.substr(dash + 1)).value_or(-1);
        if (first < 0 || last < first || last >= job::most_ranks) {
            ranges.clear();
            break;
        }
        ranges.push_back({static_cast<int>(first), static_cast<int>(last)});
    }
    return ranges.empty() ? parser.expected("all, none, or ranks as in 0,2-4") : Result<>();
}

Result<> read_prefix(Parser& parser) { return read_pattern_into(parser, parser.line.output.prefix); }
Result<> read_output_file(Parser& parser) { return read_pattern_into(parser, parser.line.output.files[0]); }
Result<> read_error_file(Parser& parser) { return read_pattern_into(parser, parser.line.output.files[1]); }
Result<> read_output_folder(Parser& parser) { return read_files(parser, parser.value, true); }

Result<> read_output_forms(Parser& parser) {
    for (const std::string_view typed : forms_in(parser.value)) {
        const std::size_t equals = typed.find('=');
        const std::string form = lower_case(typed.substr(0, std::min(equals, typed.find(':'))));
        Result<> read;
        if (equals != std::string_view::npos && (abbreviates(form, "file") || abbreviates(form, "directory")))
            read = read_files(parser, typed.substr(equals + 1), form.starts_with('d'));
        else if (form == "tag-detailed" || form == "tag-fullname")
            read = read_as(parser, "-prepend-pattern", "[%h:%r] ");
        else if (form == "tag" || form == "rank")
            read = read_as(parser, "--tag-output", "");
        else if (abbreviates(form, "timestamp"))
            read = read_as(parser, "--timestamp-output", "");
        else if (abbreviates(form, "merge-stderr-to-stdout"))
            read = read_as(parser, "--merge-stderr-to-stdout", "");
        else if (form == "xml")
            read = read_as(parser, "--xml", "");
        else if (!form.empty() && form != "raw")
            read =
                bad(fmt::format("{} has no form '{}'; it has tag, timestamp, merge, file=NAME and dir=FOLDER",
                                parser.option, typed));
        if (!read) return read;
    }
    return {};
}

}  // namespace hawser::launcher
