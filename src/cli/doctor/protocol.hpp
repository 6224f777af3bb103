// What the doctor and its examiner on each host say to each other. They talk through the login's own
// streams, since the network is what is in doubt.
//
//   doctor:  Request    examiner:  Survey
//   doctor:  PeerList   examiner:  Probes, and then it answers handshakes until its input ends
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "cli/doctor/gpus.hpp"
#include "cli/machine.hpp"
#include "job/secrets.hpp"

namespace hawser::cli::doctor {

inline constexpr const char* examiner_option = "--examine-this-host";
inline constexpr std::uint64_t unlimited = UINT64_MAX;

struct Request {
    job::Token secret{};
    int number = 0;
    std::vector<std::string> environment;
};

struct Survey {
    std::string identity;
    Devices devices;
    Gpus gpus;
    std::vector<std::string> card;
    std::vector<std::string> missing_files;
    std::uint64_t locked_memory = 0;
    std::uint64_t locked_memory_ceiling = 0;
    bool may_exceed_locked_memory = false;
    std::uint64_t descriptors = 0;  // The hard limit: Hawser raises the soft one.
    int online_cpus = 0;
    int allowed_cpus = 0;
    int quota_percent = 0;  // Of one CPU. Zero for none.
    int usable_cores = 0;
    bool cross_memory = false;
    int ptrace_scope = 0;
};

struct PeerList {
    std::vector<std::vector<std::string>> cards;  // By host. Empty for one that takes no part.
    int patience_seconds = 0;
};

// One device dialling one host.
struct Probe {
    std::uint32_t peer = 0;
    std::string transport;
    std::string rail;
    bool works = false;
    bool expected = false;    // Otherwise it was a long shot, whose failure means nothing.
    std::string far_address;  // The peer's, on the rail's own subnet.
    std::string reason;
};

// A message is a line of text, which passes through srun and stands out from what a shell prints on its
// way in: "hawser-doctor VERSION HEX". Every version must keep the first two words.
std::string line_of(std::string_view message);

class LineReader {
public:
    struct Line {
        std::string version;
        std::string message;
    };

    // Reads once. False at the end of the input.
    bool read(int descriptor);
    std::optional<Line> next();

private:
    std::string unread_;
};

}  // namespace hawser::cli::doctor
