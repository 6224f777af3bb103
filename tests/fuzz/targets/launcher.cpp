// The messages between ranks, agents and mpirun.
#include "fuzzing.hpp"
#include "launcher/messages.hpp"
#include "launcher/tree/invitation.hpp"

namespace hawser::fuzzing {
namespace {

template <typename Message>
void decode_as(std::string_view bytes) {
    const auto message = job::decode<Message>(bytes);
    if (!message) return;
    const std::string written = job::encode(*message);
    const auto again = job::decode<Message>(written);
    require(written.size() == bytes.size() && again && job::encode(*again) == written,
            "a relay passes a message on unchanged");
}

}  // namespace

void fuzz(Input& input) {
    const std::string bytes = input.ConsumeRemainingBytesAsString();
    decode_as<job::ToRank>(bytes);
    decode_as<job::FromRank>(bytes);
    decode_as<launcher::ToAgent>(bytes);
    decode_as<launcher::FromAgent>(bytes);
    decode_as<launcher::Invitation>(bytes);
}

}  // namespace hawser::fuzzing
