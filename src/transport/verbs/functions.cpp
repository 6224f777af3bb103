#include "transport/verbs/functions.hpp"

#include "base/library.hpp"

namespace hawser::transport::verbs {

std::optional<Functions> Functions::load() {
    const Library library("libibverbs.so.1");
    Functions functions;
    bool complete = true;
    const auto find = [&]<typename Function>(Function*& function, const char* name) {
        function = library.find<Function>(name);
        complete &= function != nullptr;
    };
#define ROW(name) find(functions.name, "ibv_" #name);
    HAWSER_VERBS_FUNCTIONS(ROW)
#undef ROW
    find(functions.query_gid, "_ibv_query_gid_ex");
    return complete ? std::optional(functions) : std::nullopt;
}

}  // namespace hawser::transport::verbs
