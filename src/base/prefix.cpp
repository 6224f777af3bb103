#include "base/prefix.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <string_view>

namespace hawser {

Result<std::string> own_prefix() {
    Dl_info unused{};
    void* found = nullptr;
    dladdr1(reinterpret_cast<void*>(&own_prefix), &unused, &found, RTLD_DL_LINKMAP);
    const auto* object = static_cast<const link_map*>(found);
    // A program has no name in the loader's list.
    const char* file = object && object->l_name[0] != '\0' ? object->l_name : "/proc/self/exe";
    std::array<char, PATH_MAX> path;
    if (!realpath(file, path.data()))
        return system_error(std::string("cannot find Hawser's folder through ") + file);
    std::string_view prefix = path.data();
    for (int level = 0; level < 2; ++level) prefix = prefix.substr(0, prefix.rfind('/'));
    return std::string(prefix);
}

}  // namespace hawser
