// A TCP connection's bytes, cut anywhere, against a parser that has them all at once.
#include <cstring>

#include "transport/tcp/connection.hpp"
#include "wired.hpp"

namespace hawser::fuzzing {
namespace {

using namespace transport;
using Packets = std::vector<std::pair<std::string, std::string>>;

std::string text_of(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Packets packets_in(std::string_view bytes) {
    Packets packets;
    for (std::array<std::uint32_t, 2> lengths{}; bytes.size() >= sizeof lengths;) {
        std::memcpy(lengths.data(), bytes.data(), sizeof lengths);
        bytes.remove_prefix(sizeof lengths);
        const auto [head, body] = lengths;
        if (head > largest_packet_head || body > largest_packet_body || head + body > bytes.size()) break;
        packets.emplace_back(bytes.substr(0, head), bytes.substr(head, body));
        bytes.remove_prefix(head + body);
    }
    return packets;
}

struct Hearer final : RailListener {
    std::byte* place(std::span<const std::byte>, std::size_t bytes) override {
        room = std::vector<std::byte>(bytes);
        return bytes % 2 == 0 ? room.data() : nullptr;
    }
    void on_packet(const Packet& packet) override {
        heard.emplace_back(text_of(packet.head), text_of(packet.body));
    }
    void on_idle() override {}
    void on_error(std::string_view) override { rail->close(Parting::gentle); }

    Rail* rail = nullptr;
    std::vector<std::byte> room;
    Packets heard;
};

}  // namespace

void fuzz(Input& input) {
    tcp::Workspace space;
    Hearer hearer;
    Wired rank;
    auto& connection = rank.sockets.adopt<tcp::Connection>(std::move(rank.near), RailIdentity{},
                                                           rank.services, rank.sockets, space);
    hearer.rail = &connection;
    connection.start(hearer);
    rank.sockets.watch(connection, true, false);
    std::string all;
    while (input.remaining_bytes() != 0) {
        const std::string bytes = input.ConsumeRandomLengthString();
        rank.deliver(bytes);
        all += bytes;
    }
    require(hearer.heard == packets_in(all), "packets do not depend on where the stream is cut");
}

}  // namespace hawser::fuzzing
