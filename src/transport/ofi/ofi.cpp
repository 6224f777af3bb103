#include "transport/ofi/ofi.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "job/devices.hpp"
#include "job/wire.hpp"
#include "transport/idleness.hpp"
#include "transport/ofi/module.hpp"

namespace hawser::transport::ofi {
namespace {

using namespace std::chrono_literals;

// Where no event can be counted on, a sleep lasts an eighth of the quiet time before it, within these bounds.
constexpr Duration shortest_nap = 1ms;
constexpr Duration longest_nap = 10ms;
constexpr int quiet_per_nap = 8;
// A nap would end each wait late, at every level of a collective. So where the provider has no descriptor, a
// rank with a core of its own keeps polling, until it has been idle for so long that a nap no longer matters.
constexpr Duration longest_vigil = 10s;

// Linux copies pinned pages at fork() from 5.12 on.
Registry::Pinning pinning_for(const fi_info& description, bool library_caches) {
    if (stands_on_sockets(description)) return Registry::Pinning::cheap;
    utsname kernel{};
    if (uname(&kernel) != 0 || strverscmp(kernel.release, "5.12") < 0) return Registry::Pinning::unsafe;
    return library_caches ? Registry::Pinning::cheap : Registry::Pinning::costly;
}

class Ofi final : public Family, private Source {
public:
    Ofi(Services& services, const fi_info& first, bool library_caches, bool secondary)
        : services_(services),
          registry_(services, stands_on_sockets(first) ? Budget{} : Budget::of_process(services.settings),
                    pinning_for(first, library_caches)),
          secondary_(secondary) {
        services.progress.add(*this);
    }

    ~Ofi() override {
        services_.progress.remove(*this);
        for (const auto& module : modules_) module->drain();
    }

    Result<> add(const Library& library, Description description, Directory& directory) {
        const auto woken = FunctionRef<void()>::to<&Ofi::on_readable>(*this);
        auto device = Device::open(library, std::move(description), services_, registry_, woken);
        if (!device) return device.error();
        modules_.push_back(std::make_unique<Module>(services_, directory, std::move(*device),
                                                    static_cast<std::uint32_t>(modules_.size()), woken));
        return {};
    }

    std::string card() const override {
        std::vector<std::string> cards;
        cards.reserve(modules_.size());
        for (const auto& module : modules_) cards.push_back(module->card());
        return job::encode(cards);
    }
    std::vector<Network*> modules() const override { return networks_of(modules_); }

private:
    bool poll() override {
        const bool rests = secondary_ && !armed_ && idleness_.rests(services_.clock);
        const bool happened = !rests && serve(false);
        return std::exchange(must_not_sleep_, false) || happened;
    }

    bool serve(bool thorough) {
        bool happened = false;
        for (const auto& module : modules_) happened |= module->poll(thorough);
        idleness_.note_poll(happened || any(&Module::has_work));
        stirred_ |= happened;
        return happened;
    }

    bool any(bool (Module::*test)() const) const {
        return std::ranges::any_of(modules_, [&](const auto& module) { return (*module.*test)(); });
    }

    bool prepare_to_sleep() {
        bool ready = true;
        for (const auto& module : modules_) ready &= module->prepare_to_sleep();
        return ready;
    }

    void arm() override {
        armed_ = true;
        const Duration now = services_.clock.now();
        if (std::exchange(stirred_, false)) quiet_since_ = now;
        const bool blind = !std::ranges::all_of(modules_, &Module::wakes);
        const Progress& progress = services_.progress;
        must_not_sleep_ = !prepare_to_sleep() || (blind && progress.has_poller() && !progress.crowded() &&
                                                  now - quiet_since_ < longest_vigil);
        if (blind || any(&Module::has_work))
            alarm_.run_within(std::clamp((now - quiet_since_) / quiet_per_nap, shortest_nap, longest_nap));
    }

    void disarm() override {
        armed_ = false;
        alarm_.cancel();
    }

    // Reading the queue does not make the descriptor unreadable again; preparing to sleep does.
    void on_readable() {
        if (!serve(true)) prepare_to_sleep();
    }

    static void end_nap(Ofi&) {}  // A poll follows every sleep.

    Services& services_;
    Registry registry_;
    std::vector<std::unique_ptr<Module>> modules_;
    bool secondary_;
    bool armed_ = false;
    bool must_not_sleep_ = false;
    Idleness idleness_;
    bool stirred_ = true;  // Something has happened since it was last armed.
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
                       const Circumstances& given, bool library_caches) {
    const auto selection = Selection::parse(services.settings.interfaces);
    if (!selection) return selection.error();
    const std::string& provider = services.settings.ofi_provider;
    auto adapters = choose_adapters(library, *selection,
                                    {provider, given.choice != Chosen::by_name && provider.empty(), given});
    if (!adapters) return adapters.error();
    auto family = std::make_unique<Ofi>(services, *adapters->front(), library_caches, given.secondary());
    Result<> added;
    for (Description& adapter : *adapters) added = family->add(library, std::move(adapter), directory);
    if (family->modules().empty()) return added.error();
    return OpenedFamily(std::move(family));
}

OpenedFamily open(Services& services, Directory& directory, const Circumstances& given,
                  std::string& why_not) {
    const bool has_provider = !services.settings.ofi_provider.empty();
    const bool named = given.choice == Chosen::by_name;
    if (!named && !has_provider && !job::has_ofi_device()) {
        why_not = "this host has no Slingshot, EFA or Omni-Path adapter, and no setting asks for it";
        return OpenedFamily(nullptr);
    }
    // Slingshot's provider registers the buffer of every send and receive by itself.
    const Quarantine quarantine(services.settings.registration_cache && job::has_slingshot_device());
    const auto library = Library::load();
    OpenedFamily opened = library
                              ? open_over(*library, services, directory, given, quarantine.library_caches())
                              : library.error();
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
