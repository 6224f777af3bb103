#include "api/language/bindings.hpp"

#include "api/attribute/attributes.hpp"
#include "api/core/events.hpp"
#include "api/core/operation.hpp"
#include "api/datatype/op_object.hpp"

namespace hawser::api {
namespace {

// A wrapper, so that other requests pay nothing for staging.
class StagedOperation final : public Operation {
public:
    StagedOperation(Ref<Operation> inner, std::unique_ptr<Staging> staging)
        : Operation(inner->request(), inner->comm.get(),
                    inner->persistent ? Persistence::persistent : Persistence::once),
          staging_(std::move(staging)),
          inner_(std::move(inner)) {}

    void start() override {
        staging_->take();
        given_back_ = false;
        inner_->start();
    }
    void describe(p2p::Awaited& awaited) const override { inner_->describe(awaited); }
    bool interrupted() const override { return inner_->interrupted(); }
    void cancel() override { inner_->cancel(); }
    void on_freed() override {
        inner_->on_freed();
        if (!active) return;
        if (done()) return give_back();
        // No call will report it, and the program may take any later message to mean that the data is there.
        auto& running = const_cast<p2p::Request&>(request());
        inner_on_done_ = std::exchange(running.on_done, OnDone::to<&StagedOperation::finish_freed>(*this));
    }

    // A truncated message is an error that still delivers data.
    void report(Status* status) override {
        try {
            inner_->report(status);
        } catch (const Failure&) {
            give_back();
            throw;
        }
        give_back();
    }

private:
    using OnDone = FunctionRef<void(p2p::Request&)>;

    void finish_freed(p2p::Request& finished) {
        give_back();
        if (inner_on_done_) inner_on_done_(finished);
    }
    void give_back() {
        if (!std::exchange(given_back_, true)) staging_->give_back();
    }

    std::unique_ptr<Staging> staging_;
    Ref<Operation> inner_;
    OnDone inner_on_done_;
    bool given_back_ = false;
};

}  // namespace

void replace_callback(OpHandle op, ReduceCallback function) noexcept {
    enter_any_time("MPI_Op_create", [&](Call&) { Call::object(op, "op").function = function; });
}

void replace_callback(ErrhandlerHandle errhandler, ErrorCallback function) noexcept {
    enter_any_time("MPI_Comm_create_errhandler",
                   [&](Call&) { Call::object(errhandler, "errhandler").callback = function; });
}

void replace_callbacks(int keyval, CopyCallback copy, DeleteCallback erase) noexcept {
    enter_any_time("MPI_Comm_create_keyval", [&](Call&) { set_keyval_callbacks(keyval, copy, erase); });
}

RequestHandle stage(RequestHandle request, std::unique_ptr<Staging> staging) noexcept {
    enter("MPI_Start", [&](Call&) {
        const auto staged = make_ref<StagedOperation>(&Call::object(request, "request"), std::move(staging));
        runtime.handles.remove(request);
        const RequestHandle former = std::exchange(request, runtime.handles.add<Kind::request>(staged));
        tell_followers(&observe::Observer::on_request_renamed, former.bits, request.bits);
    });
    return request;
}

}  // namespace hawser::api
