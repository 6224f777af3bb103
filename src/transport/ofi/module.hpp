// The rails of one endpoint: dials and answers peers, and hands each datagram to its rail.
#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "transport/ofi/connection.hpp"

namespace hawser::transport::ofi {

class Module final : public ModuleBase {
public:
    // `on_readable` runs when a sleeping rank is woken for one of its endpoints.
    Module(Services& services, Directory& directory, std::unique_ptr<Device> device, std::uint32_t index,
           FunctionRef<void()> on_readable);

    std::string_view name() const override { return name_; }
    int latency_rank() const override {
        return (is_native(device_->description()) ? native_rank : layered_rank) + static_cast<int>(index_);
    }
    bool has_rdma() const override { return device_->has_rma(); }
    std::unique_ptr<Registration> register_memory(std::span<const std::byte> memory,
                                                  Registration::Use use) override;
    Prospect reach(PeerId peer) override;
    Dialling dial(PeerId peer) override;
    void hang_up(PeerId peer) override { calls_.erase(peer); }

    // A process's card is a list of these.
    std::string card() const { return kind_ + device_->endpoint().address(); }
    // True if anything happened. Only a `thorough` one looks at an initiator that has nothing to do.
    bool poll(bool thorough);
    // Whether it has work that may give no event when it can go on.
    bool has_work() const { return outbox_.has_posted() || outbox_.has_waiting() || !busy_.empty(); }
    // False if there is work to collect first.
    bool prepare_to_sleep();
    // Whether an event then wakes the rank.
    bool wakes() const { return failed_ || device_->endpoint().wakes(); }
    // Gives what is under way a little time to end. Nothing is heard any more.
    void drain();

private:
    friend class Connection;

    // Omni-Path's verbs are slower than its own protocol, but elsewhere verbs needs no layer over it.
    static constexpr int native_rank = 5;
    static constexpr int layered_rank = 90;

    struct Attempt {
        Contact* contact = nullptr;
        Call call{};
        job::Handshake handshake;
        std::optional<Duration> sent_at;
        Dialling outcome{Dialling::State::connecting, "no answer"};
    };
    // The latest call from a peer that has been answered.
    struct Caller {
        Greeting answer;
        std::uint64_t key;
    };

    Segment segment(std::uint64_t key, PeerId alias, Kind kind, std::uint32_t number = 0) const {
        return {key, alias, number, 0, 0, kind, static_cast<std::uint8_t>(index_), 0};
    }
    // The module of the peer's that this one dials, and its address.
    Result<std::pair<std::uint8_t, std::string>> counterpart(PeerId peer) const;
    Result<Contact*> contact_for(PeerId peer, std::uint8_t module, const std::string& address);
    void greet(Contact& contact, Kind kind, const Greeting& greeting);
    void hear(std::span<const std::byte> datagram);
    void hear_hello(const Segment& segment, const Greeting& hello, std::span<const std::byte> address);
    void hear_answer(const Greeting& answer, PeerId alias);
    Connection& connect(Contact& contact, const Call& call, const job::Handshake& handshake, PeerId alias);
    void report(const Loss& loss);
    bool resume_busy();
    void on_busy(Connection& connection) {
        if (!connection.linked()) busy_.push_back(connection);
    }
    void on_closed(Connection& connection);

    std::unique_ptr<Device> device_;
    Outbox outbox_;
    SpareBuffers spares_;
    std::string name_;
    std::string kind_;  // Starts every card that this provider can use.
    bool on_sockets_;
    std::size_t smallest_read_;  // Below this, copying a body costs less than the round trips of reading it.
    bool failed_ = false;

    std::map<std::pair<PeerId, std::uint8_t>, Contact> contacts_;  // By peer and module.
    std::unordered_map<PeerId, Attempt> calls_;
    std::unordered_map<const Contact*, Caller> callers_;
    Initiator initiator_;
    std::unordered_map<std::uint64_t, std::unique_ptr<Connection>> connections_;  // By key.
    std::vector<std::unique_ptr<Connection>> closed_;  // Kept until the next poll, since one may be running.
    List<Connection, Connection> busy_;
};

}  // namespace hawser::transport::ofi
