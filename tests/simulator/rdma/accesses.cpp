#include "accesses.hpp"

#include "../check.hpp"
#include "rma/wire.hpp"

namespace hawser::simulator::rdma {
namespace {

constexpr std::array<std::size_t, 5> access_cuts{0, 8, 3000, 20'000, 200'000};
constexpr std::size_t access_count = access_cuts.size() - 1;

// The first half of the window is put to, and the second is got.
struct Accesses {
    route::Router& router() { return target.engine().router(); }
    void on_put(PeerId, const rma::wire::Put& put, rma::Payload payload) {
        std::ranges::copy(payload, &window[put.offset]);
    }
    void on_done(PeerId, std::uint64_t id) { ++ends[id]; }
    void on_refused(PeerId, std::uint64_t id) {
        check(id >= access_count, "a put was handed back");
        ++ends[id];
        handed_back[id] = true;
    }

    Rank& target;
    std::vector<std::byte> window = std::vector<std::byte>(2 * access_cuts.back(), std::byte{1});
    std::vector<std::byte> local = std::vector<std::byte>(window.size(), std::byte{2});
    std::array<int, 2 * access_count> ends{};
    std::array<bool, 2 * access_count> handed_back{};
};

std::size_t start_of(std::size_t id) {
    return id / access_count * access_cuts.back() + access_cuts[id % access_count];
}

}  // namespace

void check_accesses(Timeline& timeline, Cluster& cluster, Hardware& hardware, std::size_t registration_odds,
                    Duration cut) {
    using Handler = transport::Completion::Handler;
    Accesses all{cluster[1]};
    all.router().handle<rma::wire::Put, &Accesses::on_put>(all);
    const auto registered =
        cluster[1].first_network().register_memory(all.window, transport::Registration::Use::target);
    hardware.registration_odds = registration_odds;
    cluster[0].act({}, [&] {
        for (std::size_t id = 0; id < all.ends.size(); ++id) {
            const datatype::Buffer buffer(&all.local[start_of(id)], start_of(id + 1) - start_of(id));
            transport::Move move = route::move_as<rma::wire::Put>(0, start_of(id), buffer);
            move.remote = &registered->remote;
            move.completion = {Handler::to<&Accesses::on_done>(all), id};
            move.on_refusal = Handler::to<&Accesses::on_refused>(all);
            transport::Mover& mover =
                *cluster[0].engine().router().channel(PeerId{1}).mover_for(route::Use::rdma, buffer);
            check((id < access_count ? mover.put(move) : mover.get(move)) == transport::Moving::posted,
                  "it was refused");
        }
    });
    timeline.after(cut, [&] { hardware.adapter(0, 0).silent = true; });
    timeline.run_for(10s);
    for (std::size_t id = 0; id < all.ends.size(); ++id) {
        check(all.ends[id] == 1, "access {} ended {} times", id, all.ends[id]);
        const std::vector<std::byte>& filled = id < access_count ? all.window : all.local;
        const auto right = [&](std::byte byte) {
            return byte == (id < access_count ? std::byte{2} : std::byte{1});
        };
        check(all.handed_back[id] ||
                  std::all_of(filled.data() + start_of(id), filled.data() + start_of(id + 1), right),
              "access {} left wrong bytes", id);
    }
    check(cut != 0us || all.handed_back.back(), "a get ended though its adapter was silent");
    check(cut < 100us || !all.handed_back.back(), "a get was handed back though its adapter worked");
}

}  // namespace hawser::simulator::rdma
