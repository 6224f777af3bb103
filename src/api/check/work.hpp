// What the parts of the checker share.
#pragma once

#include "api/check/buffers.hpp"
#include "api/check/courier.hpp"
#include "api/check/holds.hpp"
#include "api/check/pending_buffers.hpp"

namespace hawser::api::checking {

// What one call does. A call that makes a request hands it on to that.
struct Work {
    struct Send {
        Address address;
        datatype::Buffer buffer;
        Signature signature;
    };
    struct Receive {
        Pattern pattern;
        datatype::Buffer buffer;
        Signature signature;
    };
    // Names a one-sided access among those that its window keeps.
    struct Access {
        ContextId window;
        int target;
        std::uint64_t serial;
    };

    void add(Region region) {
        if (region.buffer.bytes != 0) regions.push_back(std::move(region));
    }

    Caller caller;
    Role role = Role::other;
    bool persistent = false;
    Ref<Comm> comm;
    std::vector<Region> regions;  // None is empty.
    std::optional<Send> send;
    std::optional<Receive> receive;

    // While it is under way.
    bool active = false;
    bool unmatched = false;  // Its receive is among those that Messages expects.
    PendingBuffers::Claim claim;
    Ticket ticket = 0;
    std::optional<Access> access;
};

struct Shared {
    Shared(Engine& served, FunctionRef<void(PeerId, Note&)> on_note)
        : engine(served), courier(served, on_note) {}

    // Reports a difference in types. The parties are made only then.
    void compare_types(const Signature& sent, const Signature& received, FindingId id,
                       FunctionRef<std::vector<job::Party>()> parties) {
        if (const auto difference = compare(sent, received))
            reporter.report(difference->is_harmless() ? FindingId::type_alias : id, difference->describe(),
                            parties());
    }

    Engine& engine;
    Courier courier;
    Reporter reporter{engine};
    Signatures signatures{};
    Holds holds{engine};
    Buffers buffers{engine.services().clock, reporter, signatures};
    PendingBuffers pending{engine.services().clock, reporter};
    Order order{};
};

}  // namespace hawser::api::checking
