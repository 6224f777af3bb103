#include "module.hpp"

#include "check.hpp"
#include "rank.hpp"

namespace hawser::simulator {

using transport::Dialling;

Module::Module(Fabric& fabric, Rank& owner, int plane)
    : fabric_(fabric),
      owner_(owner),
      rank_(owner.number()),
      plane_(plane),
      name_(fmt::format("rail{}", plane)) {
    fabric.attach(*this, rank_, plane);
}

void Module::open(transport::NetworkListener& listener) {
    listener_ = &listener;
    owner_.engine().progress().add(*this);
}

transport::Prospect Module::reach(PeerId peer) {
    if (static_cast<int>(peer) == rank_) return transport::NotByMe{"it is this process"};
    return prospect ? prospect(peer) : transport::Dialable{};
}

Dialling Module::dial(PeerId peer) {
    if (!up()) return {Dialling::State::unanswered, "the interface is down"};
    if (const Module& far = fabric_.module(static_cast<int>(peer), plane_);
        far.owner_.exited() && fabric_.passes(*this, far) && fabric_.passes(far, *this))
        return {Dialling::State::refused, "connection refused"};
    End*& call = calls_[peer];
    if (!call || !call->calling()) call = &fabric_.connect(*this, static_cast<int>(peer));
    if (call->held()) return {Dialling::State::held, "its process does not answer"};
    return {Dialling::State::unanswered, "no answer"};
}

void Module::hang_up(PeerId peer) {
    if (const auto call = calls_.extract(peer); call && call.mapped()->calling()) call.mapped()->fail("");
}

void Module::take_down() {
    fabric_.timeline().note("rail{} of rank {} goes down", plane_, rank_);
    if (downs_++ == 0) tell(News::down);
    fabric_.review();
}

void Module::bring_up() {
    fabric_.timeline().note("rail{} of rank {} has one reason fewer to be down", plane_, rank_);
    if (--downs_ == 0) tell(News::restored);
    fabric_.review();
}

void Module::run_short() {
    fabric_.timeline().note("rail{} of rank {} runs short of descriptors", plane_, rank_);
    tell(News::shortage);
}

void Module::hang_up_for_good() {
    for (End* end : ends_) {
        check(!end->in_use(), "rank {} finalised with a rail of {} still open", rank_, name_);
        end->fail("");
    }
}

void Module::tell(News news) {
    news_.push_back(news);
    owner_.wake();
}

void Module::raise(News news) {
    if (news == News::shortage) return listener_->on_shortage();
    if (news == News::restored) return listener_->on_module_restored(*this);
    while (!calls_.empty()) hang_up(calls_.begin()->first);
    listener_->on_module_error(*this, "the interface is down");
    for (const End* end : ends_)
        check(!end->in_use(), "rank {} kept a rail of {} after its module's error", rank_, name_);
}

void Module::occupy(std::size_t bytes) {
    free_at_ = free_at() + Duration(1000 * bytes / model().bytes_per_microsecond);
}

void Module::activate(End& end) {
    if (!end.linked()) active_.push_back(end);
    owner_.wake();
}

transport::RailListener* Module::announce(End& end) {
    return listener_->on_rail(*this, static_cast<PeerId>(end.far().module().rank()), end);
}

// How many events one poll raises varies, as does how the rest of the progress loop falls between.
bool Module::poll() {
    bool happened = !news_.empty();
    for (const News news : std::exchange(news_, {})) raise(news);
    while (End* end = active_.pop_front()) {
        if (!end->raise_event()) continue;
        happened = true;
        activate(*end);
        if (fabric_.random().one_in(4)) break;
    }
    return happened;
}

}  // namespace hawser::simulator
