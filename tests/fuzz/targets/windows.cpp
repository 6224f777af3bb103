// The frames by which a peer reads and changes a window, and the type maps that they describe.
#include "linked.hpp"
#include "rma/exposure.hpp"

namespace hawser::fuzzing {
namespace {

namespace wire = rma::wire;

// Mostly small, since most others lie outside the window.
std::int64_t number(Input& input) {
    return input.ConsumeIntegralInRange(0, 7) == 7 ? input.ConsumeIntegral<std::int64_t>()
                                                   : input.ConsumeIntegral<std::int8_t>();
}

std::uint64_t amount(Input& input) { return static_cast<std::uint64_t>(number(input)); }

void hear_layout(rma::Exposure& exposure, Input& input) {
    std::vector<std::int64_t> words(input.ConsumeIntegralInRange(0, 40));
    for (std::int64_t& word : words) word = number(input);
    const auto bytes = std::as_bytes(std::span(words));
    exposure.on_layout(peer, {{}, -std::ssize(bytes)}, bytes);
}

void hear_change(rma::Exposure& exposure, Input& input, rma::Payload payload) {
    wire::Change change{{}, number(input), amount(input), amount(input), {}, input.ConsumeBool()};
    input.ConsumeData(&change.update, sizeof change.update);
    exposure.on_change(peer, change, payload);
}

}  // namespace

void fuzz(Input& input) {
    std::vector<std::byte> memory(1000);
    Linked rank;
    rma::Replies replies(rank.services.progress, rank.router);
    rma::Exposure exposure(rank.services.progress, rank.router, replies);
    exposure.expose(memory.data(), std::ssize(memory), nullptr);
    for (int step = 0; step < 16 && input.remaining_bytes() != 0; ++step) {
        const std::vector<std::byte> payload(input.ConsumeIntegral<std::uint8_t>());
        switch (input.ConsumeIntegralInRange(0, 3)) {
            case 0: exposure.on_put(peer, {{}, number(input)}, payload); break;
            case 1: hear_layout(exposure, input); break;
            case 2: hear_change(exposure, input, payload); break;
            default:
                exposure.on_read(peer,
                                 {{},
                                  number(input),
                                  amount(input),
                                  amount(input),
                                  amount(input),
                                  input.ConsumeBool(),
                                  input.ConsumeBool()},
                                 {});
        }
        rank.services.progress.poll();
    }
    rank.router.fail(peer, "the input has ended");
    rank.services.progress.catch_up();
    replies.on_peer_failed(peer);
}

}  // namespace hawser::fuzzing
