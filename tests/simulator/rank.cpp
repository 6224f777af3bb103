#include "rank.hpp"

#include "check.hpp"
#include "rdma/ports.hpp"
#include "route/links.hpp"
#include "transport/self/self_transport.hpp"

namespace hawser::simulator {
namespace {

constexpr Duration poll_time = 100ns;

template <typename T>
T succeeded(Result<T> result) {
    if (!result) throw Violation(result.error().message);
    return std::move(*result);
}

}  // namespace

Rank::Rank(Fabric& fabric, job::Placement placement, const Settings& settings, rdma::Hardware* adapters)
    : timeline_(fabric.timeline()),
      placement_(std::move(placement)),
      engine_(settings, lock_, timeline_, WaitSet(), *this) {
    succeeded(engine_.open());
    add_transports(fabric, adapters);
    const auto world = make_ref<Group>(PeerId{}, placement_.size);
    for (int index = 0; index < team_count; ++index) {
        const ContextId id = contexts_.emplace_back(engine_.messenger().open_context()).id();
        teams_.emplace_back(world, number(), id, std::vector{id});
    }
    collectives_.emplace(engine_.collective_resources(), teams_.front());
}

Rank::~Rank() = default;

void Rank::add_transports(Fabric& fabric, rdma::Hardware* adapters) {
    engine_.router().add(
        std::make_unique<transport::SelfTransport>(engine_.services(), engine_.peers().self()));
    std::vector<transport::Network*> networks;
    if (adapters) {
        ports_ = std::make_unique<rdma::Ports>(*adapters, engine_, [this] { wake(); });
        networks = ports_->modules();
    }
    while (modules_.size() < fabric.planes().size())
        networks.push_back(&modules_.emplace_back(fabric, *this, modules_.size()));
    auto links = std::make_unique<route::Links>(engine_.services(), "simulated", std::move(networks),
                                                FunctionRef<std::string(PeerId)>::to<&Rank::host_of>(*this));
    links_ = links.get();
    engine_.router().add(std::move(links));
    engine_.progress().set_reminder(FunctionRef<void()>::to<&Rank::wake>(*this));
}

std::string Rank::host_of(PeerId peer) const {
    return fmt::format("node{}", placement_.layout.host_of(static_cast<int>(peer)));
}

transport::Network& Rank::first_network() { return ports_ ? *ports_->modules().front() : modules_.front(); }

void Rank::fetch_cards(Duration delay) {
    card_delay_ = delay;
    links_->fetch_cards_by(FunctionRef<bool(PeerId)>::to<&Rank::fetch_card>(*this));
}

bool Rank::fetch_card(PeerId peer) {
    const auto [card, is_new] = cards_.try_emplace(peer, false);
    if (is_new)
        act(card_delay_, [this, peer] {
            cards_[peer] = true;
            engine_.router().reconsider(peer);
            links_->on_card_fetched(peer);
        });
    return card->second;
}

void Rank::finalise() {
    act({}, [this] { stage_ = Stage::settling; });
}

// True if it has come to another stage.
bool Rank::leave_further() {
    if (stage_ == Stage::settling && engine_.messenger().settled()) {
        last_barrier_ = collectives_->barrier();
        last_barrier_.start();
    } else if (stage_ == Stage::meeting && last_barrier_.request().done()) {
        links_->close();
    } else if (stage_ == Stage::closing && links_->closed()) {
        for (Module& module : modules_) module.hang_up_for_good();
    } else {
        return false;
    }
    stage_ = static_cast<Stage>(static_cast<int>(stage_) + 1);
    timeline_.note("rank {} comes to stage {} of finalising", number(), static_cast<int>(stage_));
    return true;
}

void Rank::act(Duration delay, Timeline::Event step) {
    timeline_.after(delay, [this, step = std::move(step)] {
        steps_.push_back(step);
        wake();
    });
}

void Rank::stop_for(Duration time) {
    timeline_.note("rank {} stops for {} ns", number(), time.count());
    stopped_until_ = std::max(stopped_until_, timeline_.now() + time);
}

void Rank::wake() {
    if (std::exchange(waking_, true)) return;
    timeline_.at(std::max(stopped_until_, timeline_.now() + poll_time), [this] { run(); });
}

void Rank::run() {
    waking_ = false;
    if (exited()) return;
    if (timeline_.now() < stopped_until_) return wake();
    const std::lock_guard entered(lock_);
    for (const Timeline::Event& step : std::exchange(steps_, {})) step();
    Progress& progress = engine_.progress();
    // A real rank looks once more before it sleeps.
    if (leave_further() || progress.timers().run_due() || progress.poll() || progress.poll() ||
        leave_further())
        return wake();

    const std::optional<Duration> due = progress.timers().next();
    if (!due || (alarm_ && *alarm_ <= *due)) return;
    alarm_ = due;
    timeline_.at(*due, [this, due] {
        if (alarm_ != due) return;
        alarm_.reset();
        wake();
    });
}

void Rank::notify(const Notice& notice) {
    timeline_.note_text(fmt::format("rank {} gives notice: {}", number(), notice.text));
    notices_.push_back(notice);
}

void Rank::abort(int status, std::string_view reason) { throw Aborted{status, std::string(reason)}; }

}  // namespace hawser::simulator
