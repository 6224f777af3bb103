// Which of libfabric's providers and devices a process uses.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "transport/families.hpp"
#include "transport/ofi/library.hpp"
#include "transport/selection.hpp"

namespace hawser::transport::ofi {

using Description = std::unique_ptr<fi_info, decltype(&fi_freeinfo)>;

struct Preferences {
    std::string provider;  // Empty for the best that there is.
    bool only_native;
    Circumstances given;
};

// Whether it drives a fabric that offers nothing else, rather than standing on sockets or verbs.
bool is_native(const fi_info& description);
// Whether it moves bytes through the kernel, and so pins no memory.
bool stands_on_sockets(const fi_info& description);
// Whether one receive can take many datagrams. The layered providers may release such a buffer while an
// earlier datagram is still arriving in it.
bool has_multi_receive(const fi_info& description);

// This process's adapters, nearest first. The ranks of a host share out all of them.
Result<std::vector<Description>> choose_adapters(const Library& library, const Selection& selection,
                                                 const Preferences& preferences);

}  // namespace hawser::transport::ofi
