#include "connection.hpp"

#include <cstring>

#include "check.hpp"
#include "module.hpp"

namespace hawser::simulator {

Timeline& End::timeline() const { return module_.fabric().timeline(); }

bool End::answered() const {
    const Fabric& fabric = module_.fabric();
    return fabric.passes(module_, far_->module_) && fabric.passes(far_->module_, module_);
}

bool End::expects_answer() const { return !sent_.empty() || unacknowledged_ || busy_ || !announced_; }

void End::call(End& far) {
    far_ = &far;
    far.far_ = this;
    module_.own(*this);
    far.module_.own(far);
    timeline().note("rank {} dials {} on rail{}: connection {}", module_.rank(), far.module_.rank(),
                    module_.plane(), number_);
    launch({Piece::Kind::call});
}

bool End::held() const { return answered() && (sent_.empty() || halves_arrived_ != 0); }

bool End::idle() const {
    check(!closed_, "connection {} was asked whether it is idle after its close", number_);
    return !busy_;
}

void End::send(const transport::Packet& packet) {
    check(!closed_ && !busy_, "a packet was sent on connection {}, which is busy or closed", number_);
    check(packet.head.size() <= transport::largest_packet_head &&
              packet.body.size() <= transport::largest_packet_body,
          "a packet is too large");
    timeline().note("rank {} sends {}+{} bytes on connection {}", module_.rank(), packet.head.size(),
                    packet.body.size(), number_);
    ++packets_;
    module_.bytes_sent += packet.body.size();
    Random& random = module_.fabric().random();
    const Plane& plane = module_.model();
    if (!dead_)
        launch({Piece::Kind::packet,
                {packet.head.begin(), packet.head.end()},
                {packet.body.begin(), packet.body.end()}});
    const bool whim = random.one_in(plane.busy_odds);
    busy_ = dead_ || whim || unread_bytes_ > plane.window;
    if (busy_) {
        // On a whim it may hear that it is idle only after the packet has been answered.
        busy_until_ = module_.free_at() + (whim ? random.spread(100ns, 8 * plane.latency) : 0ns);
        timeline().at(busy_until_, [this] { module_.activate(*this); });
        loan_ = packet.body;
        loan_copy_.assign(loan_.begin(), loan_.end());
        review();
    }
    if (module_.fabric().on_send) module_.fabric().on_send(*this);
}

void End::close(transport::Parting parting) {
    check(!closed_, "connection {} was closed twice", number_);
    const bool gentle = parting == transport::Parting::gentle && !busy_;
    timeline().note("rank {} closes connection {}: gentle {}", module_.rank(), number_, gentle);
    check_loan();
    closed_ = true;
    listener_ = nullptr;
    error_ = nullptr;
    if (dead_) return;
    if (!gentle) return die();
    dead_ = death_is_told_ = true;
    far_->review();
}

void End::check_loan() const {
    check(loan_.empty() || std::memcmp(loan_.data(), loan_copy_.data(), loan_.size()) == 0,
          "memory changed while rank {} had lent it to connection {}", module_.rank(), number_);
}

void End::fail(const char* reason) {
    if (dead_) return;
    timeline().note("connection {} fails at rank {}", number_, module_.rank());
    die();
    if (!announced_) return;
    error_ = reason;
    module_.activate(*this);
}

void End::die() {
    Random& random = module_.fabric().random();
    dead_ = true;
    death_is_told_ = answered() && !random.one_in(4);
    halves_to_come_ = random.below(halves_to_come_ + 1);
    far_->review();
}

void End::launch(Piece piece) {
    const Plane& plane = module_.model();
    const std::size_t bytes = piece.head.size() + piece.body.size();
    const Duration delay =
        plane.latency + Duration(module_.fabric().random().between(0, plane.jitter.count()));
    piece.head_due = module_.free_at() + delay;
    module_.occupy(bytes);
    piece.tail_due = module_.free_at() + delay;
    unread_bytes_ += bytes;
    unacknowledged_ = true;
    const auto added = sent_.insert(sent_.end(), std::move(piece));
    if (arriving_ == sent_.end()) arriving_ = added;
    halves_to_come_ += 2;
    review();
}

// Moves the next half of a piece to the far host, when it is due and if the path is open.
void End::carry() {
    const auto possible = [this] {
        return halves_to_come_ != 0 && !far_->dead_ && module_.fabric().passes(module_, far_->module_);
    };
    if (carrying_ || !possible()) return;
    carrying_ = true;
    timeline().at(halves_arrived_ % 2 == 0 ? arriving_->head_due : arriving_->tail_due, [this, possible] {
        carrying_ = false;
        if (!possible()) return;
        --halves_to_come_;
        if (++halves_arrived_ % 2 == 0) ++arriving_;
        far_->module_.activate(*far_);
        far_->review();
        review();
    });
}

void End::review() {
    carry();
    if (dead_) return;
    if (!answered()) return watch_for_silence();
    silent_since_.reset();
    unacknowledged_ = false;
    if (can_be_idle()) module_.activate(*this);
    if (!far_->dead_ || reset_is_coming_) return;
    // The word of a close comes after the data, and is read after it.
    const bool told = far_->death_is_told_ && far_->halves_to_come_ == 0;
    if (!told && (!expects_answer() || far_->halves_to_come_ != 0)) return;
    reset_is_coming_ = true;
    timeline().after(2 * module_.model().latency, [this] { fail("connection reset"); });
}

// Only an end that has sent something finds a black hole. A peer that does not read is no such thing.
void End::watch_for_silence() {
    if (silent_since_ || !expects_answer()) return;
    silent_since_ = timeline().now();
    timeline().after(module_.model().patience, [this, since = silent_since_] {
        if (silent_since_ == since) fail("no answer");
    });
}

bool End::can_be_idle() const {
    if (!busy_ || dead_ || timeline().now() < busy_until_ || !answered()) return false;
    return sent_.size() <= 1 ||
           unread_bytes_ - sent_.back().head.size() - sent_.back().body.size() <= module_.model().window;
}

bool End::raise_event() {
    if (closed_ || (dead_ && !announced_)) return false;
    // A rail that breaks may drop what has come and was not read. One that the peer closed may not.
    const bool dropping = error_ && !far_->closed_ && module_.fabric().random().one_in(3);
    if (!dropping && read()) return true;
    if (error_) {
        timeline().note("rank {} hears that connection {} failed", module_.rank(), number_);
        listener_->on_error(std::exchange(error_, nullptr));
        check(closed_, "connection {} was not closed on its error", number_);
        return true;
    }
    if (!can_be_idle()) return false;
    timeline().note("rank {} finds connection {} idle", module_.rank(), number_);
    check_loan();
    busy_ = false;
    loan_ = {};
    loan_copy_ = {};
    listener_->on_idle();
    return true;
}

bool End::read() {
    End& sender = *far_;
    if (sender.halves_arrived_ == 0 || (sender.halves_arrived_ == 1 && head_read_)) return false;
    if (!std::exchange(head_read_, true)) {
        read_head(sender.sent_.front());
        return true;
    }
    const Piece piece = std::move(sender.sent_.front());
    sender.sent_.pop_front();
    sender.halves_arrived_ -= 2;
    sender.unread_bytes_ -= piece.head.size() + piece.body.size();
    head_read_ = false;
    sender.review();
    switch (piece.kind) {
        case Piece::Kind::call: launch({Piece::Kind::answer}); break;
        case Piece::Kind::answer: launch({Piece::Kind::confirmation}); [[fallthrough]];
        case Piece::Kind::confirmation: announce(); break;
        case Piece::Kind::packet: read_packet(piece);
    }
    return true;
}

// The first half of a placed body is written now, and the whole when its tail comes, however late.
void End::read_head(const Piece& piece) {
    placed_ = nullptr;
    if (piece.body.empty() || module_.fabric().random().one_in(3)) return;
    placed_ = listener_->place(piece.head, piece.body.size());
    if (placed_ && !closed_) std::memcpy(placed_, piece.body.data(), piece.body.size() / 2);
}

void End::read_packet(const Piece& piece) {
    timeline().note("rank {} reads {}+{} bytes from connection {}: placed {}", module_.rank(),
                    piece.head.size(), piece.body.size(), number_, placed_ != nullptr);
    if (placed_) std::memcpy(placed_, piece.body.data(), piece.body.size());
    listener_->on_packet({piece.head, {placed_ ? placed_ : piece.body.data(), piece.body.size()}});
}

void End::announce() {
    timeline().note("rank {} is given connection {}", module_.rank(), number_);
    announced_ = true;
    transport::RailListener* listener = module_.announce(*this);
    check((listener == nullptr) == closed_, "connection {} must be either closed or listened to", number_);
    listener_ = listener;
}

}  // namespace hawser::simulator
