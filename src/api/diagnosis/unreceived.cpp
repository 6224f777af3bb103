#include "api/diagnosis/unreceived.hpp"

#include <fmt/format.h>

#include "api/comm/comm.hpp"
#include "api/core/runtime.hpp"
#include "base/text.hpp"

namespace hawser::api {

void name_unreceived_messages(Engine& engine) {
    for (const CommHandle handle : runtime.handles.live<Kind::comm>()) {
        const Comm& comm = *runtime.handles.find(handle);
        const Pattern any = comm.peers().from(any_source, Lane::user, any_tag);
        const p2p::Message* oldest = engine.messenger().contexts().matcher(any).find_message(any);
        if (!oldest) continue;
        // Without the sender, so that the ranks of a job that all make one mistake say the same.
        engine.services().notify(
            {NoticeId::unreceived_messages,
             fmt::format("messages on {} were never received; the first has tag {} and {} bytes.",
                         comm.name.empty() ? "an unnamed communicator" : printable(comm.name),
                         oldest->rts.envelope.tag, oldest->rts.bytes)});
    }
}

}  // namespace hawser::api
