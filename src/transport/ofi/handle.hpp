#pragma once

#include <rdma/fabric.h>

#include <memory>

namespace hawser::transport::ofi {

struct Closer {
    template <typename Object>
    void operator()(Object* object) const {
        fi_close(&object->fid);
    }
};

// Owns one of libfabric's objects.
template <typename Object>
using Handle = std::unique_ptr<Object, Closer>;

// For the calls that make one: `make` is given where to put it, and its result is returned.
template <typename Object, typename Make>
int fill(Handle<Object>& handle, Make make) {
    Object* made = nullptr;
    const int result = make(&made);
    if (result == 0) handle.reset(made);
    return result;
}

}  // namespace hawser::transport::ofi
