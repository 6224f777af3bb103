// One end of a simulated connection. It takes every liberty that transport::Rail allows, and checks
// that its user takes none.
#pragma once

#include <list>
#include <optional>

#include "base/list.hpp"
#include "timeline.hpp"
#include "transport/network.hpp"
#include "watched_buffer.hpp"

namespace hawser::simulator {

class Module;

// It is on its module's list while it may have an event to raise.
class End final : public transport::Rail, public Link<End> {
public:
    End(Module& module, int number, transport::RailIdentity identity)
        : module_(module), number_(number), identity_(identity) {}

    const transport::RailIdentity& identity() const override { return identity_; }
    bool idle() const override;
    void send(const transport::Packet& packet) override;
    void close(transport::Parting parting) override;

    Module& module() const { return module_; }
    End& far() const { return *far_; }
    bool in_use() const { return listener_ != nullptr; }
    // How many packets it has sent.
    int packets() const { return packets_; }

    void call(End& far);
    bool calling() const { return !announced_ && !dead_; }
    bool held() const;

    // Breaks it at this end. Any part of what is under way in either direction may still arrive.
    void fail(const char* reason);
    // Does what the state of the paths and of the far end now calls for.
    void review();
    // From the progress loop of its rank. True if there was one.
    bool raise_event();

private:
    struct Piece {
        enum class Kind { call, answer, confirmation, packet };

        Kind kind;
        Bytes head{};
        Bytes body{};
        Duration head_due{};
        Duration tail_due{};
    };

    Timeline& timeline() const;
    bool answered() const;
    bool expects_answer() const;
    void launch(Piece piece);
    void carry();
    void die();
    void check_loan() const;
    bool can_be_idle() const;
    void watch_for_silence();

    bool read();
    void read_head(const Piece& piece);
    void read_packet(const Piece& piece);
    void announce();

    Module& module_;
    End* far_ = nullptr;
    int number_;
    transport::RailIdentity identity_;
    transport::RailListener* listener_ = nullptr;
    bool announced_ = false;
    bool closed_ = false;
    bool dead_ = false;           // It takes nothing more from the network.
    bool death_is_told_ = false;  // Otherwise the far end learns of it only by sending.
    bool reset_is_coming_ = false;
    const char* error_ = nullptr;  // Yet to be raised.

    // What this end has sent and the far process has not read. Each piece arrives in two halves.
    std::list<Piece> sent_;
    std::list<Piece>::iterator arriving_ = sent_.end();
    int halves_arrived_ = 0;
    int halves_to_come_ = 0;  // Fewer than there are, once the rest is lost.
    bool carrying_ = false;
    std::size_t unread_bytes_ = 0;
    int packets_ = 0;

    bool busy_ = false;
    Duration busy_until_{};
    std::span<const std::byte> loan_;
    Bytes loan_copy_;

    bool unacknowledged_ = false;
    std::optional<Duration> silent_since_;

    // Of the first piece that the far end has sent.
    bool head_read_ = false;
    std::byte* placed_ = nullptr;
};

}  // namespace hawser::simulator
