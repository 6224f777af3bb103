#include "job/foreign/pmix.hpp"
#include "job/local_socket.hpp"

#include <fmt/format.h>
#include <pmix.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <optional>

#include "base/descriptor.hpp"
#include "base/library.hpp"
#include "job/protocol.hpp"

namespace hawser::job::foreign {
namespace {

constexpr const char* soname = "libpmix.so.2";

// Only what every release since 2.0 exports. Values are filled in and freed by hand, since the helpers
// for that are macros in some releases and functions in others.
struct Calls {
    Library library{soname};
    decltype(PMIx_Init)* init = library.find<decltype(PMIx_Init)>("PMIx_Init");
    decltype(PMIx_Finalize)* finalize = library.find<decltype(PMIx_Finalize)>("PMIx_Finalize");
    decltype(PMIx_Abort)* abort = library.find<decltype(PMIx_Abort)>("PMIx_Abort");
    decltype(PMIx_Put)* put = library.find<decltype(PMIx_Put)>("PMIx_Put");
    decltype(PMIx_Commit)* commit = library.find<decltype(PMIx_Commit)>("PMIx_Commit");
    decltype(PMIx_Fence)* fence = library.find<decltype(PMIx_Fence)>("PMIx_Fence");
    decltype(PMIx_Get)* get = library.find<decltype(PMIx_Get)>("PMIx_Get");
    decltype(PMIx_Register_event_handler)* listen =
        library.find<decltype(PMIx_Register_event_handler)>("PMIx_Register_event_handler");
    decltype(PMIx_Error_string)* describe = library.find<decltype(PMIx_Error_string)>("PMIx_Error_string");

    bool complete() const {
        return init && finalize && abort && put && commit && fence && get && listen && describe;
    }
};

struct FreeValue {
    void operator()(pmix_value_t* value) const {
        if (value->type == PMIX_BYTE_OBJECT) std::free(value->data.bo.bytes);
        std::free(value);
    }
};
using Value = std::unique_ptr<pmix_value_t, FreeValue>;

pmix_info_t directive(std::string_view key, pmix_data_type_t type) {
    pmix_info_t info{};
    key.copy(std::data(info.key), PMIX_MAX_KEYLEN);
    info.value.type = type;
    return info;
}

pmix_info_t flag(std::string_view key) {
    pmix_info_t info = directive(key, PMIX_BOOL);
    info.value.data.flag = true;
    return info;
}

class Pmix final : public PmiClient {
public:
    Result<> start() {
        if (!calls_.complete())
            return Error{Fault::system, fmt::format("cannot load {}; install it, add its folder to "
                                                    "LD_LIBRARY_PATH",
                                                    soname)};
        if (auto started = initialize(); !started) return started;
        const auto size = number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE);
        if (!size || self_.rank >= static_cast<pmix_rank_t>(*size) || *size > most_ranks)
            return Error{Fault::invalid,
                         "it gives no size for the job, as when the task has run an MPI program before; give "
                         "each its own launch"};
        identity_ = {static_cast<int>(self_.rank), *size, number(self_.rank, PMIX_APPNUM).value_or(0),
                     number(PMIX_RANK_WILDCARD, PMIX_UNIV_SIZE).value_or(*size)};
        return watch_launcher();
    }

    Result<> put(const std::string& key, std::string_view bytes) override {
        pmix_value_t value{};
        value.type = PMIX_BYTE_OBJECT;
        value.data.bo = {const_cast<char*>(bytes.data()), bytes.size()};
        if (auto kept = check("PMIx_Put", calls_.put(PMIX_GLOBAL, own_key(key).c_str(), &value)); !kept)
            return kept;
        return check("PMIx_Commit", calls_.commit());
    }

    Result<> fence() override {
        const pmix_proc_t everyone = process(PMIX_RANK_WILDCARD);
        const pmix_info_t collect = flag(PMIX_COLLECT_DATA);
        return check("PMIx_Fence", calls_.fence(&everyone, 1, &collect, 1));
    }

    Result<std::string> get(int rank, const std::string& key) override {
        const auto value = fetch(rank, own_key(key).c_str(), nullptr);
        if (!value) return value.error();
        if ((*value)->type != PMIX_BYTE_OBJECT)
            return Error{Fault::invalid, "the launcher has changed a value that it was given to keep"};
        return std::string((*value)->data.bo.bytes, (*value)->data.bo.size);
    }

    int lifeline() const override { return lifeline_[0].get(); }

    void abort(int status) override { calls_.abort(status, "", nullptr, 0); }
    bool gives_abort_status() const override { return true; }

    void finalize() override { calls_.finalize(nullptr, 0); }

private:
    static std::string own_key(const std::string& key) { return "hawser." + key; }

    Result<> check(std::string_view call, pmix_status_t status) const {
        if (status == PMIX_SUCCESS) return {};
        return Error{Fault::system, fmt::format("{} failed with {}", call, calls_.describe(status))};
    }

    // The library's thread inherits the mask, and signals are the program's.
    Result<> initialize() {
        sigset_t all;
        sigset_t before;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, &before);
        const pmix_status_t status = calls_.init(&self_, nullptr, 0);
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
        return check("PMIx_Init", status);
    }

    pmix_proc_t process(pmix_rank_t rank) const {
        pmix_proc_t other = self_;
        other.rank = rank;
        return other;
    }

    Result<Value> fetch(pmix_rank_t rank, const char* key, const pmix_info_t* how) const {
        const pmix_proc_t owner = process(rank);
        pmix_value_t* value = nullptr;
        if (const auto got = check("PMIx_Get", calls_.get(&owner, key, how, how ? 1 : 0, &value)); !got)
            return got.error();
        return Value(value);
    }

    // From what the launcher gave at the start. Slurm's type for some numbers is not the standard's.
    std::optional<int> number(pmix_rank_t rank, const char* key) const {
        const pmix_info_t without_asking = flag(PMIX_OPTIONAL);
        const auto value = fetch(rank, key, &without_asking);
        if (!value || ((*value)->type != PMIX_UINT32 && (*value)->type != PMIX_INT)) return std::nullopt;
        return (*value)->data.integer >= 0 ? std::optional((*value)->data.integer) : std::nullopt;
    }

    Result<> watch_launcher() {
        lifeline_ = socket_pair();
        if (!lifeline_[0]) return system_error("cannot make a socket");
        owner_.value.data.ptr = this;
        calls_.listen(
            lost_connection_.data(), lost_connection_.size(), &owner_, 1, hear_loss,
            [](pmix_status_t, std::size_t, void*) {}, nullptr);
        return {};
    }

    static void hear_loss(std::size_t, pmix_status_t, const pmix_proc_t*, pmix_info_t* details,
                          std::size_t count, pmix_info_t*, std::size_t,
                          pmix_event_notification_cbfunc_fn_t done, void* event) {
        for (std::size_t i = 0; i < count; ++i)
            if (std::string_view(std::data(details[i].key)) == PMIX_EVENT_RETURN_OBJECT)
                shutdown(static_cast<Pmix*>(details[i].value.data.ptr)->lifeline_[1].get(), SHUT_WR);
        if (done) done(PMIX_EVENT_ACTION_COMPLETE, nullptr, 0, nullptr, nullptr, event);
    }

    Calls calls_;
    pmix_proc_t self_{};
    std::array<Descriptor, 2> lifeline_;
    // The library reads these two after the call that is given them has returned.
    // The event has one code from PMIx 4 on, and another before. The library may not be of the headers'
    // release.
    std::array<pmix_status_t, 2> lost_connection_{-61, -101};
    pmix_info_t owner_ = directive(PMIX_EVENT_RETURN_OBJECT, PMIX_POINTER);
};

}  // namespace

Result<std::unique_ptr<PmiClient>> connect_pmix() {
    auto pmix = std::make_unique<Pmix>();
    if (const auto started = pmix->start(); !started) return started.error();
    return std::unique_ptr<PmiClient>(std::move(pmix));
}

}  // namespace hawser::job::foreign
