// One rank's interface to one plane of the fabric.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/progress.hpp"
#include "fabric.hpp"

namespace hawser::simulator {

class Rank;

class Module final : public transport::Network, private Source {
public:
    Module(Fabric& fabric, Rank& owner, int plane);

    std::string_view name() const override { return name_; }
    int latency_rank() const override { return model().latency_rank; }
    bool last_resort() const override { return model().last_resort; }
    void open(transport::NetworkListener& listener) override;
    transport::Prospect reach(PeerId peer) override;
    transport::Dialling dial(PeerId peer) override;
    void hang_up(PeerId peer) override;

    // The interface goes down, and its rank is told. These nest.
    void take_down();
    void bring_up();
    bool up() const { return downs_ == 0; }
    void run_short();
    // Its process has ended.
    void hang_up_for_good();

    // Where set, this is what reach() answers.
    std::function<transport::Prospect(PeerId)> prospect;
    std::size_t bytes_sent = 0;

    // The rest is for its connections.
    Fabric& fabric() const { return fabric_; }
    const Plane& model() const { return fabric_.planes()[plane_]; }
    int rank() const { return rank_; }
    int plane() const { return plane_; }

    // All of its connections share its bandwidth.
    Duration free_at() const { return std::max(free_at_, fabric_.timeline().now()); }
    void occupy(std::size_t bytes);

    void own(End& end) { ends_.push_back(&end); }
    void activate(End& end);
    transport::RailListener* announce(End& end);

private:
    enum class News { down, restored, shortage };

    bool poll() override;
    void arm() override {}
    void disarm() override {}
    void tell(News news);
    void raise(News news);

    Fabric& fabric_;
    Rank& owner_;
    int rank_;
    int plane_;
    std::string name_;
    transport::NetworkListener* listener_ = nullptr;
    int downs_ = 0;
    Duration free_at_{};
    std::map<PeerId, End*> calls_;
    std::vector<End*> ends_;
    List<End, End> active_;
    std::vector<News> news_;
};

}  // namespace hawser::simulator
