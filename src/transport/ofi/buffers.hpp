// Hawser's own memory, through which datagrams are sent and received.
#pragma once

#include <rdma/fi_domain.h>

#include <cstddef>
#include <deque>
#include <span>
#include <vector>

#include "base/function_ref.hpp"
#include "base/mapping.hpp"
#include "transport/ofi/handle.hpp"

namespace hawser::transport::ofi {

struct Contact;

struct Buffer {
    fi_context2 context;  // First, so that a completion's context is the buffer. It is the provider's to use.
    std::byte* bytes;
    void* registration;
    std::size_t length;            // Of what it holds.
    Contact* destination;          // Null if it is for receiving.
    std::uint32_t generation = 0;  // That of its destination when it was posted.
};

class Buffers {
public:
    // Registers a slab, if the provider asks for that. Returns 0, or why it was refused.
    using Registrar = FunctionRef<int(std::span<std::byte> slab, Handle<fid_mr>& region)>;

    Buffers(std::size_t capacity, std::size_t per_slab, Registrar registrar)
        : capacity_(capacity), per_slab_(per_slab), registrar_(registrar) {}

    std::size_t capacity() const { return capacity_; }  // Of each buffer.
    std::size_t count() const { return all_.size(); }

    // Adds a slab. Returns 0, or why it was refused.
    int grow();
    void deregister();

    bool exhausted() const { return free_.empty(); }
    Buffer& take();
    void give(Buffer& buffer) { free_.push_back(&buffer); }

private:
    struct Slab {
        Mapping memory;
        Handle<fid_mr> region;
    };

    std::size_t capacity_;
    std::size_t per_slab_;
    Registrar registrar_;
    std::vector<Slab> slabs_;
    std::deque<Buffer> all_;
    std::vector<Buffer*> free_;
};

}  // namespace hawser::transport::ofi
