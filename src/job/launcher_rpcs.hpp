// The requests that a process may make of its launcher, and the news that comes back. These are only the
// messages: spawn/launcher_rpcs.hpp is the client that sends requests and waits for their answers.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace hawser::job {

// One program of a job to be spawned.
struct SpawnRequest {
    std::vector<std::string> command;
    std::vector<int> counts;             // The numbers of processes that would do, largest first.
    std::vector<std::string> variables;  // NAME=value, on top of the asker's own at its launch.
    std::vector<std::string> folders;    // Searched for the program before PATH is.
    std::string directory;               // Absolute.
    std::string hosts;                   // As for --host.
    std::string host_file;
};

// Answered when every process has joined, and once more, with a refusal, when the first one ends.
struct Spawn {
    std::vector<SpawnRequest> programs;
    std::string origin;  // The asker's working directory.
    std::string parent_port;
};

// A request to the name service.
struct Naming {
    enum class Verb : std::uint8_t { publish, look_up, unpublish };

    Verb verb = Verb::look_up;
    std::string service;
    std::string port;
};

struct LauncherRpc {
    std::uint64_t ticket = 0;
    std::variant<Spawn, Naming> what;
};

struct Answer {
    std::uint64_t ticket = 0;
    std::string refusal;      // Empty if the launcher RPC was done.
    std::string port;         // The result of a look-up.
    std::vector<int> counts;  // How many processes of each program were spawned.
};

// A process of any job under the same mpirun has died.
struct Death {
    int rank = 0;
    std::uint64_t job = 0;
    bool absent = false;  // It has exited in good order instead, and never started MPI.
};

// How a rank of this job is reached.
struct PeerCard {
    int rank = 0;
    std::string host;  // As the user gave it. It is for messages, and may not resolve.
    std::string bytes;
};

// Answered with a RankStatus.
struct Question {
    std::uint64_t serial = 0;
    bool in_detail = false;  // With stack traces, communicators and near misses.
    bool releases = false;   // The job is deadlocked, so whatever the checker holds must go on.
};

struct News {
    std::vector<Question> questions;
    std::vector<Death> deaths;
    std::vector<Answer> answers;
    std::vector<PeerCard> cards;
};

}  // namespace hawser::job
