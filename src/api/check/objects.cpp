#include "api/check/objects.hpp"

#include <map>

#include "api/datatype/type_object.hpp"
#include "api/io/file_object.hpp"
#include "api/rma/window_object.hpp"
#include "job/report.hpp"

namespace hawser::api::checking {

template <Kind K>
void Objects::note(const Handle<K>* result, const Caller& caller) {
    if (result && !result->predefined())
        made_.insert_or_assign(result->bits % (1U << handle_index_bits), Made{K, result->bits, caller});
}

void Objects::note_results(const Arguments& arguments, const Caller& caller) {
    note(arguments.comm_result, caller);
    note(arguments.datatype_result, caller);
    note(arguments.win_result, caller);
    note(arguments.file_result, caller);
}

bool Objects::is_live(const Made& made) {
    if (made.kind == Kind::comm) return runtime.handles.find(CommHandle{made.handle}) != nullptr;
    if (made.kind == Kind::win) return runtime.handles.find(WinHandle{made.handle}) != nullptr;
    if (made.kind == Kind::file) return runtime.handles.find(FileHandle{made.handle}) != nullptr;
    const TypeObject* type = runtime.handles.find(DatatypeHandle{made.handle});
    return type && !type->predefined && !type->freed();
}

void Objects::finish() {
    std::map<std::pair<std::string_view, Kind>, std::pair<Caller, std::size_t>> by_site;
    for (const auto& [slot, made] : std::exchange(made_, {}))
        if (is_live(made))
            ++by_site.try_emplace({made.caller.site->place->text, made.kind}, made.caller, 0)
                  .first->second.second;
    for (const auto& [key, left] : by_site) {
        const Kind kind = key.second;
        const auto& [caller, count] = left;
        const char* noun = kind == Kind::comm   ? "communicator"
                           : kind == Kind::win  ? "window"
                           : kind == Kind::file ? "file"
                                                : "datatype";
        reporter_.report(kind == Kind::win || kind == Kind::file ? FindingId::left_open : FindingId::leak,
                         fmt::format("{} {} never {}", job::counted(count, noun), count == 1 ? "was" : "were",
                                     kind == Kind::file ? "closed" : "freed"),
                         {reporter_.party(caller)});
    }
}

}  // namespace hawser::api::checking
