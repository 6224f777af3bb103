// Follows each call and request, and hands them to the parts that check them.
#include "api/check/checker.hpp"

#include <list>
#include <string_view>

#include "api/check/collective_terms.hpp"
#include "api/check/collectives.hpp"
#include "api/check/messages.hpp"
#include "api/check/objects.hpp"
#include "api/check/windows.hpp"
#include "api/dispatch.hpp"

namespace hawser::api {
namespace checking {
namespace {

using observe::CallInfo;

Dispatch* faces_dispatch = nullptr;

bool is_message(Role role) { return role >= Role::send && role <= Role::matched_receive; }
bool is_access(Role role) { return role >= Role::put && role <= Role::accumulate; }
bool is_collective(Role role) {
    return role == Role::collective || role == Role::creation || role == Role::fence ||
           role == Role::free_window;
}

class Checker final : public observe::Observer, public Engine::Attachment {
public:
    explicit Checker(Engine& engine)
        : shared_(engine, FunctionRef<void(PeerId, Note&)>::to<&Checker::on_note>(*this)) {
        runtime.holds = &shared_.holds;
    }

private:
    // A call whose arguments were offered, and that is under way.
    struct Frame {
        pthread_t thread;
        const void* call;
        Arguments arguments;
        std::unique_ptr<Work> work = std::make_unique<Work>();
        Ref<WindowObject> window{};
        std::vector<Work*> started{};  // Its own work, or that of the requests which it starts.
        std::size_t sent = 0;          // Those before this one have had their messages announced.
    };

    // This thread's innermost.
    Frame* current_frame() {
        for (auto frame = frames_.rbegin(); frame != frames_.rend(); ++frame)
            if (frame->thread == pthread_self()) return &*frame;
        return nullptr;
    }
    Frame* frame_of(const CallInfo& call) {
        Frame* frame = current_frame();
        return frame && frame->call == call.id ? frame : nullptr;
    }
    void drop_current_frame() {
        Frame* frame = current_frame();
        if (frame->work) messages_.forget(*frame->work);
        frames_.remove_if([&](const Frame& each) { return &each == frame; });
    }

    void on_enter(const CallInfo& call, std::optional<Poll> /*poll*/) override {
        const Offer* offer = std::exchange(Offer::open, nullptr);
        if (!offer) return;
        const Arguments& arguments = offer->arguments;
        WindowObject* window = runtime.handles.find(
            arguments.role == Role::free_window && arguments.win_result ? *arguments.win_result
                                                                        : arguments.win);
        const bool lost_memory = window && windows_.has_lost_its_memory(arguments.role, *window);
        // An error handler may have jumped out of earlier calls. Those that enclose this one lie higher up.
        while (current_frame() && std::less_equal()(current_frame()->call, call.id)) drop_current_frame();

        Frame& frame = frames_.emplace_back(Frame{pthread_self(), call.id, arguments});
        frame.window = window;
        Work& work = *frame.work;
        work.role = arguments.role;
        work.persistent = arguments.persistent;
        work.caller = shared_.reporter.here(call.procedure);
        if (lost_memory) windows_.report_lost_memory(*window, work.caller);
        // So that what a peer has sent already is seen to have come before this call.
        if (arguments.source != MPI_PROC_NULL || work.role == Role::post || work.role == Role::start_requests)
            shared_.engine.progress().catch_up();
        prepare(frame);
    }

    void prepare(Frame& frame) {
        const Arguments& arguments = frame.arguments;
        Work& work = *frame.work;
        CollectiveNote::Terms terms;
        std::uint64_t source = 0;
        try {
            if (is_collective(work.role))
                work.comm = frame.window ? frame.window->comm : runtime.handles.find(arguments.comm);
            if (is_message(work.role)) messages_.describe(arguments, work);
            if (work.role == Role::collective && work.comm)
                terms = collective_terms(arguments, shared_.signatures, work);
            if (work.role == Role::file_access) work.add(Region::of(arguments.data[0]));
            if (is_access(work.role) && frame.window)
                source = windows_.describe_access(arguments, *frame.window, work);
            if (arguments.base && arguments.size > 0)
                shared_.buffers.check(work.caller,
                                      Region::of("base", arguments.base, arguments.size, MPI_BYTE, true));
        } catch (const Failure&) {  // The call is about to raise it.
            work.regions.clear();
            work.send.reset();
            work.receive.reset();
            terms.valid = false;
        }
        // One that is not within its memory must not be read, and would also be found to overlap its
        // neighbours.
        const auto is_astray = [&](const Region& region) {
            return !shared_.buffers.check(work.caller, region);
        };
        if (std::erase_if(work.regions, is_astray) != 0 && work.send) work.send->buffer = {};
        if (frame.window) windows_.before(arguments, *frame.window, work.caller);
        if (work.role >= Role::start_requests && work.role <= Role::free_request)
            return act_on_requests(frame);
        if (!work.persistent) begin(frame, work, source);
        if (!is_collective(work.role) || !work.comm) return;
        terms.assertion = arguments.assertion & (MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED);
        collectives_.arrive(work, std::move(terms), !arguments.request || work.persistent);
    }

    void begin(Frame& frame, Work& work, std::uint64_t source = 0) {
        work.active = true;
        work.ticket = 0;
        work.claim = shared_.pending.claim(work.caller, work.regions,
                                           is_message(work.role) ? PendingBuffers::of_message : source);
        messages_.expect(work);
        frame.started.push_back(&work);
    }

    void act_on_requests(Frame& frame) {
        const Arguments& arguments = frame.arguments;
        for (int index = 0; arguments.request && index < arguments.request_count; ++index) {
            const auto entry = requests_.find(arguments.request[index].bits);
            if (entry == requests_.end()) continue;
            Work& work = *entry->second;
            if (arguments.role == Role::start_requests && work.persistent && !work.active) begin(frame, work);
            if (arguments.role == Role::cancel_request)
                work.ticket = 0;  // Its completion waits for nobody now.
            if (arguments.role != Role::free_request) continue;
            // The program may learn in other ways that it is over.
            shared_.order.incomplete |= work.active && work.role != Role::send;
            messages_.forget(work);
            requests_.erase(entry);
        }
    }

    void on_leave(const CallInfo& call) noexcept override {
        Frame* frame = frame_of(call);
        if (!frame) return;
        whole_or_fatal([&] {
            // A flush or a fence may report the failure of an access, and has completed the rest all the
            // same.
            const Role role = frame->work->role;
            if (!call.failed || role == Role::flush || role == Role::flush_local || role == Role::fence)
                conclude(*frame);
            drop_current_frame();
        });
    }

    void conclude(Frame& frame) {
        const Arguments& arguments = frame.arguments;
        Work& work = *frame.work;
        const bool makes_request =
            arguments.request && (work.role < Role::start_requests || work.role > Role::free_request);
        if (frame.window)
            windows_.after(arguments, *frame.window, work);
        else if (!arguments.request)
            shared_.pending.release(work.claim, work.caller.procedure);
        else
            for (Work* started : frame.started) shared_.pending.seal(started->claim);
        if (work.role != Role::free_window) {
            objects_.note_results(arguments, work.caller);
            if (const WindowObject* made =
                    arguments.win_result ? runtime.handles.find(*arguments.win_result) : nullptr)
                windows_.on_created(arguments, *made, work.caller);
        }
        if (!makes_request && is_collective(work.role)) collectives_.leave(work);
        if (makes_request && !arguments.request->predefined())
            requests_[arguments.request->bits] = std::move(frame.work);
    }

    void on_request_over(const CallInfo& call, std::uint32_t request) override {
        const auto entry = requests_.find(request);
        if (entry == requests_.end()) return;
        Work& work = *entry->second;
        const std::string_view procedure = call.procedure;
        // A call that may return for another request, or for none, need not wait for this one.
        if (procedure == "MPI_Wait" || procedure == "MPI_Waitall") hold(work);
        if (work.role == Role::collective) collectives_.leave(work);
        if (const auto access = std::exchange(work.access, {})) windows_.complete(*access, call.procedure);
        messages_.forget(work);
        shared_.pending.release(work.claim, call.procedure);
        work.active = false;
        if (!work.persistent && !procedure.starts_with("MPI_Request_get_status")) requests_.erase(request);
    }

    void hold(Work& work) { work.role == Role::collective ? collectives_.hold(work) : messages_.hold(work); }

    void on_request_renamed(std::uint32_t request, std::uint32_t renamed) override {
        if (auto entry = requests_.extract(request)) requests_[renamed] = std::move(entry.mapped());
    }

    void on_sent() override {
        if (Frame* frame = current_frame()) messages_.hold(*frame->work);
    }

    void on_completed(const CallInfo& call, const comm::Communicator* /*comm*/,
                      const p2p::Outcome& /*outcome*/) override {
        if (Frame* frame = frame_of(call); frame && frame->work->role == Role::send_receive)
            messages_.hold(*frame->work);
    }

    void on_send(const Address& address, std::size_t /*bytes*/) override {
        Frame* frame = address.lane == Lane::user ? current_frame() : nullptr;
        for (std::size_t index = frame ? frame->sent : 0; frame && index < frame->started.size(); ++index) {
            Work& work = *frame->started[index];
            if (!work.send || work.send->address.peer != address.peer ||
                work.send->address.context != address.context || work.send->address.tag != address.tag)
                continue;
            frame->sent = index + 1;
            return messages_.announce(work);
        }
    }

    void on_unexpected(const p2p::Message& message) override { messages_.on_unexpected(message); }
    void on_withdrawn(const p2p::Message& message) override { messages_.on_withdrawn(message); }

    void on_match(PeerId peer, const p2p::ReceiveRequest& receive, const p2p::Message* kept) override {
        const Frame* frame = kept && kept->rts.envelope.lane() == Lane::user ? current_frame() : nullptr;
        const bool is_probed = frame && frame->work->role == Role::matched_receive;
        messages_.on_match(peer, receive, kept, is_probed ? frame->work.get() : nullptr);
    }

    void on_note(PeerId peer, Note& note) {
        if (auto* send = std::get_if<SendNote>(&note)) messages_.on_note(peer, *send);
        if (auto* collective = std::get_if<CollectiveNote>(&note)) collectives_.on_note(*collective);
        if (auto* access = std::get_if<AccessNote>(&note)) windows_.on_note(*access);
        if (const auto* start = std::get_if<StartNote>(&note)) windows_.on_note(*start);
        if (const auto* answer = std::get_if<AnswerNote>(&note)) {
            shared_.order.learn(answer->order);
            shared_.holds.on_answer(answer->ticket);
        }
    }

    void on_tolerated(const char* what) override {
        Reporter& reporter = shared_.reporter;
        reporter.report(FindingId::nonstandard_call, fmt::format("the standard forbids {}", what),
                        {reporter.party(reporter.here(runtime.call_counter->procedure))});
    }

    void on_fatal_error(const char* procedure, std::string_view detail, const job::Place& place) override {
        shared_.reporter.report(FindingId::failed_call, std::string(detail),
                                {{shared_.reporter.rank(), procedure, "", place}});
    }

    void on_stopping() override {
        shared_.courier.close();
        if (shared_.engine.messenger().troubled()) return;
        for (const auto& [handle, work] : requests_)
            shared_.reporter.report(
                work->active ? FindingId::lost_request : FindingId::leak,
                work->active ? "a request was never completed" : "a request was never freed",
                {shared_.reporter.party(work->caller)});
        objects_.finish();
    }

    // All that refers to the engine's objects goes now, since those go before this does.
    void on_stopped(const Counters& /*counters*/, const comm::Communicator* /*world*/) override {
        messages_.finish();
        collectives_.finish();
        windows_.finish();
        requests_.clear();
        frames_.clear();
        runtime.holds = nullptr;
    }

    Shared shared_;
    Messages messages_{shared_};
    Collectives collectives_{shared_};
    Windows windows_{shared_};
    Objects objects_{shared_.reporter};
    std::list<Frame> frames_;  // Of all threads, oldest first.
    std::unordered_map<std::uint32_t, std::unique_ptr<Work>> requests_;
};

}  // namespace

void start(Engine& engine, observe::Observers& observers) {
    auto checker = std::make_unique<Checker>(engine);
    Checker& observer = *checker;
    engine.attach(std::move(checker));  // First, since it destroys the checker if it runs out of memory.
    observers.add(observer, observe::Follows::calls);
    if (faces_dispatch) *faces_dispatch = checked_dispatch();
}

}  // namespace checking

void offer_dispatch(Dispatch* table) noexcept {
    checking::faces_dispatch = table;
    if (table && runtime.holds) *table = checked_dispatch();
}

}  // namespace hawser::api
