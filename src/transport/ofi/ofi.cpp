#include "transport/ofi/ofi.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include "transport/devices.hpp"
#include "transport/idleness.hpp"
#include "transport/ofi/module.hpp"

namespace hawser::transport::ofi {
namespace {

using namespace std::chrono_literals;

// Where no event can be counted on, a sleep lasts an eighth of the quiet time before it, within these bounds.
constexpr Duration shortest_nap = 1ms;
constexpr Duration longest_nap = 10ms;
constexpr int quiet_per_nap = 8;

class Ofi final : public Family, private Source {
public:
    Ofi(Services& services, Directory& directory, std::unique_ptr<Device> device, bool secondary)
        : services_(services),
          device_(std::move(device)),
          module_(std::make_unique<Module>(services, directory, *device_)),
          secondary_(secondary) {
        watched_ = device_->descriptor() >= 0 &&
                   services.progress.wait_set().watch(device_->descriptor(),
                                                      FunctionRef<void()>::to<&Ofi::on_readable>(*this));
        services.progress.add(*this);
    }

    ~Ofi() override {
        services_.progress.remove(*this);
        unwatch();
        module_->drain();
    }

    std::string card() const override { return module_->card(); }
    std::vector<Network*> modules() const override { return {module_.get()}; }

private:
    bool poll() override {
        const bool rests = secondary_ && !armed_ && idleness_.rests(services_.clock);
        const bool happened = !rests && serve();
        return std::exchange(must_not_sleep_, false) || happened;
    }

    bool serve() {
        const bool happened = module_->poll();
        idleness_.note_poll(happened);
        stirred_ |= happened;
        if (module_->failed()) unwatch();
        return happened;
    }

    void arm() override {
        armed_ = true;
        if (module_->failed()) return;
        must_not_sleep_ = !device_->prepare_to_sleep();
        const Duration now = services_.clock.now();
        if (std::exchange(stirred_, false)) quiet_since_ = now;
        if (!watched_ || module_->has_work())
            alarm_.run_within(std::clamp((now - quiet_since_) / quiet_per_nap, shortest_nap, longest_nap));
    }

    void disarm() override {
        armed_ = false;
        alarm_.cancel();
    }

    // Reading the queue does not make the descriptor unreadable again; preparing to sleep does.
    void on_readable() {
        if (!serve()) device_->prepare_to_sleep();
    }

    void unwatch() {
        if (std::exchange(watched_, false)) services_.progress.wait_set().forget(device_->descriptor());
    }

    static void end_nap(Ofi&) {}  // A poll follows every sleep.

    Services& services_;
    std::unique_ptr<Device> device_;
    std::unique_ptr<Module> module_;
    bool secondary_;
    bool watched_ = false;
    bool armed_ = false;
    bool must_not_sleep_ = false;
    Idleness idleness_;
    bool stirred_ = false;  // Something has happened since it was last armed.
    Duration quiet_since_{};
    Timer alarm_{services_.progress.timers(), FunctionRef<void()>::to<&Ofi::end_nap>(*this)};
};

void report_locked_memory(Services& services, const Error& error) {
    rlimit limit{};
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return;
    services.notify(
        {NoticeId::locked_memory,
         fmt::format("libfabric cannot start under `ulimit -l` {} ({}); slower networks are used.",
                     limit.rlim_cur >> 10, error.message)});
}

}  // namespace

OpenedFamily open_over(const Library& library, Services& services, Directory& directory,
                       const Circumstances& given) {
    const auto selection = Selection::parse(services.settings.interfaces);
    if (!selection) return selection.error();
    const std::string& provider = services.settings.ofi_provider;
    auto description = choose_provider(library, *selection,
                                       {.provider = provider,
                                        .only_native = given.choice != Chosen::by_name && provider.empty(),
                                        .one_host = given.one_host,
                                        .turn = static_cast<std::uint64_t>(directory.self().rank)});
    if (!description) return description.error();
    auto device = Device::open(library, std::move(*description), services.clock);
    if (!device) return device.error();
    return OpenedFamily(std::make_unique<Ofi>(services, directory, std::move(*device), given.secondary()));
}

OpenedFamily open(Services& services, Directory& directory, const Circumstances& given,
                  std::string& why_not) {
    const bool has_provider = !services.settings.ofi_provider.empty();
    const bool named = given.choice == Chosen::by_name;
    if (!named && !has_provider && !has_ofi_device()) {
        why_not = "this host has no Slingshot, EFA or Omni-Path adapter, and no setting asks for it";
        return OpenedFamily(nullptr);
    }
    const Quarantine quarantine;
    const auto library = Library::load();
    OpenedFamily opened = library ? open_over(*library, services, directory, given) : library.error();
    if (opened) return opened;
    const Error& error = opened.error();
    const bool shortage = error.fault == Fault::no_memory;
    const bool has_fallback =
        given.beside_faster_network || choice_of(services.settings.transports, "tcp") != Chosen::no;
    if ((named && !has_fallback) || (has_provider && !shortage))
        return Error{error.fault, "transport ofi cannot start: " + error.message};
    if (shortage) report_locked_memory(services, error);
    why_not = error.message;
    return OpenedFamily(nullptr);
}

}  // namespace hawser::transport::ofi
