#include "spawn/farewells.hpp"

#include "p2p/messenger.hpp"

namespace hawser::spawn {
namespace {

constexpr Duration settling_interval = std::chrono::milliseconds(1);

}  // namespace

Farewell::Farewell(Ref<comm::Communicator> communicator)
    : communicator_(std::move(communicator)),
      barriers_{communicator_->collectives().barrier(), communicator_->collectives().barrier()},
      timer_(communicator_->messenger().services().progress.timers(),
             FunctionRef<void()>::to<&Farewell::look_again>(*this)) {
    for (const coll::Collective& barrier : barriers_)
        barrier.request().on_done = FunctionRef<void(p2p::Request&)>::to<&Farewell::on_barrier_done>(*this);
    barriers_.front().start();
}

void Farewell::look_again() { communicator_->messenger().services().progress.defer(*this); }

bool Farewell::run() {
    if (stage_ == Stage::first) {
        if (!communicator_->messenger().settled()) {
            timer_.run_within(settling_interval);
            return false;
        }
        stage_ = Stage::starting;  // A send may poll, and so come back here.
        barriers_.back().start();
        stage_ = Stage::second;
    }
    if (stage_ == Stage::second && barriers_.back().request().done()) stage_ = Stage::done;
    return true;
}

const p2p::Outcome& Farewell::wait() {
    communicator_->messenger().wait_until([&] { return done(); },
                                          [&](p2p::Awaited& awaited) {
                                              for (const coll::Collective& barrier : barriers_)
                                                  if (!barrier.request().done()) barrier.describe(awaited);
                                          });
    const p2p::Outcome& first = barriers_.front().request().outcome;
    return first.fault != Fault::none ? first : barriers_.back().request().outcome;
}

void Farewells::begin(Ref<comm::Communicator> communicator) {
    under_way_.remove_if([](const Farewell& farewell) { return farewell.done(); });
    under_way_.emplace_back(std::move(communicator));
}

void Farewells::finish() {
    std::list<Farewell> all;
    all.splice(all.end(), under_way_);
    for (Farewell& farewell : all) farewell.wait();
}

bool spans_jobs(const comm::Communicator& communicator, const PeerTable& peers) {
    if (peers.size() == peers.job_size()) return false;
    for (const Team* team : {&communicator.local(), &communicator.peers()})
        for (int rank = 0; rank < team->size(); ++rank)
            if (index_of(team->group()[rank]) >= peers.job_size()) return true;
    return false;
}

}  // namespace hawser::spawn
