// Checks one-sided calls: their assertions, their buffers, and accesses that conflict with nothing to order
// them. An origin compares its own accesses with each other, and a target those of different origins.
#pragma once

#include <deque>
#include <map>

#include "api/check/work.hpp"
#include "api/rma/window_object.hpp"

namespace hawser::api::checking {

class Windows {
public:
    explicit Windows(Shared& shared) : shared_(shared) {}

    // Throws a Failure if the arguments are not valid. Returns what the data comes from, for claim().
    std::uint64_t describe_access(const Arguments& arguments, const WindowObject& object, Work& work);
    void before(const Arguments& arguments, const WindowObject& object, const Caller& caller);
    // The call has succeeded.
    void after(const Arguments& arguments, const WindowObject& object, Work& work);
    void on_created(const Arguments& arguments, const WindowObject& object, const Caller& caller);
    // Whether the memory that the program gave the window has gone. It allocates nothing, which could reuse
    // that.
    bool has_lost_its_memory(Role role, const WindowObject& object) const;
    void report_lost_memory(const WindowObject& object, const Caller& caller);
    // The request of an access has been completed by `procedure`.
    void complete(const Work::Access& access, const char* procedure);

    void on_note(AccessNote& note);
    void on_note(const StartNote& note);
    void finish() { windows_.clear(); }

private:
    // An access that this rank has made, and has yet to complete at its target.
    struct Outstanding {
        AccessNote note;
        std::uint64_t serial;
        const Site* site;
        const void* source;  // Of a put.
        bool fetches;
        PendingBuffers::Claim claim;
    };
    // A call that has opened this rank's memory to accesses.
    struct Exposure {
        std::uint64_t number = 0;
        int assertion = 0;
        Caller caller{};
    };
    // What this rank has posted for one origin.
    struct Posts {
        std::uint64_t count = 0;
        Exposure latest{};
    };
    struct State {
        Caller made{};
        Span memory{};
        bool programs_memory = false;      // On the host, where its allocator's records can be read.
        std::array<Exposure, 2> fences{};  // The latest, and the one before: notes may come late.
        std::optional<Caller> unfenced{};  // An access since the latest.
        std::uint64_t posts = 0;
        std::map<int, Posts> posts_by_origin{};
        std::map<int, std::uint64_t> starts_by_target{};
        std::map<int, std::deque<Outstanding>> outstanding{};  // By the target's rank in the window.
        std::deque<AccessNote> accessed{};                     // The latest accesses to this rank's memory.
    };

    static ContextId context_of(const WindowObject& object) { return object.comm->local().own_context(); }
    State& state_of(const WindowObject& object) { return windows_[context_of(object)]; }
    State* state_for_note(ContextId window);

    void before_fence(const Arguments& arguments, State& state, const Caller& caller);
    void before_post(const Arguments& arguments, State& state, const Caller& caller);
    void before_start(const Arguments& arguments, const WindowObject& object, const Caller& caller);
    void after_access(const Arguments& arguments, const WindowObject& object, Work& work);
    AccessNote note_for(const Arguments& arguments, const WindowObject& object, const Work& work);
    void log_own_buffers(const AccessNote& access, const WindowObject& object, const Work& work);
    void complete_all(State& state, int target, bool at_target, const char* procedure);
    void note_completion(const Outstanding& access);
    void report_if_conflicting(const AccessNote& earlier, const AccessNote& later, int target);

    Shared& shared_;
    std::map<ContextId, State> windows_;
    std::uint64_t accesses_ = 0;
};

}  // namespace hawser::api::checking
