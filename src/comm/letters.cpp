#include "comm/letters.hpp"

#include <memory>

#include "base/copy.hpp"

namespace hawser::comm {

// Each frame of a letter has it, and the next of the letter's bytes.
struct Letters::Header {
    static constexpr route::FrameType type = route::FrameType::letter;
    Letter::Kind kind;
    ContextId to;
    ContextId from;
    std::uint32_t bytes;
    std::uint64_t sequence;
};

class Letters::Outgoing final : public route::Outgoing {
public:
    explicit Outgoing(Letter letter) : letter_(std::move(letter)) {}

    route::Posting issue(route::Channel& channel) override {
        const auto bytes = std::as_bytes(std::span(letter_.words));
        const Header header{letter_.kind, letter_.to, letter_.from, static_cast<std::uint32_t>(bytes.size()),
                            letter_.sequence};
        const auto fill = [&](std::byte* to, std::size_t piece) {
            copy_bytes(to, bytes.data() + sent_, piece);
        };
        for (auto so_far = route::Posting::busy;; so_far = route::Posting::partly) {
            const auto piece = channel.send(header, bytes.size() - sent_, fill);
            if (!piece) return so_far;
            sent_ += *piece;
            if (sent_ == bytes.size()) return route::Posting::done;
        }
    }
    void issued() override { delete this; }
    void abandon() override { delete this; }

private:
    Letter letter_;
    std::size_t sent_ = 0;
};

Letters::Letters(route::Router& router, FunctionRef<void(PeerId, Letter&)> on_letter)
    : router_(router), on_letter_(on_letter) {
    router.handle<Header, &Letters::on_frame>(*this);
}

void Letters::post(PeerId peer, Letter letter) {
    router_.post(router_.channel(peer), *std::make_unique<Outgoing>(std::move(letter)).release());
}

void Letters::on_frame(PeerId peer, const Header& header, std::span<const std::byte> payload) {
    std::vector<std::byte>& bytes = arriving_[peer];
    bytes.insert(bytes.end(), payload.begin(), payload.end());
    if (bytes.size() > header.bytes || header.bytes % sizeof(std::uint32_t) != 0 ||
        header.kind > Letter::Kind::over)
        return router_.reject(peer);
    if (bytes.size() < header.bytes) return;
    Letter letter{header.kind, header.to, header.from, header.sequence};
    letter.words.resize(bytes.size() / sizeof(std::uint32_t));
    copy_bytes(reinterpret_cast<std::byte*>(letter.words.data()), bytes.data(), bytes.size());
    arriving_.erase(peer);
    on_letter_(peer, letter);
}

}  // namespace hawser::comm
