// What the checker finds in a program, and the words for it. docs/checking.md has an example of each kind.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "job/rank_status.hpp"

namespace hawser::job {

// An error fails the job, and a warning does not.
enum class Severity : bool { warning, error };

// The one table of findings: id, severity, and the fix.
// clang-format off
#define HAWSER_FINDINGS(ROW)                                                                                 \
    ROW(type_mismatch, error, "Describe the same sequence of basic types at both ends.")                     \
    ROW(type_alias, warning, "The two are alike on this machine. Name the same type at both ends.")          \
    ROW(collective_mismatch, error,                                                                          \
        "Have all members make the same calls in one order, with arguments that agree.")                     \
    ROW(buffer_overrun, error, "Correct the count or the datatype, or give a larger buffer.")                \
    ROW(buffer_type, error, "Give the datatype that matches the variable, or MPI_BYTE for raw bytes.")       \
    ROW(dead_buffer, error, "Keep the memory until MPI is done with it.")                                    \
    ROW(buffer_changed, error, "Complete the operation before writing to its buffer.")                       \
    ROW(buffer_overlap, error, "Give each its own memory, or complete one before starting the other.")       \
    ROW(shared_buffer, warning, "Give each its own memory, even if the data is not used.")                   \
    ROW(early_ready_send, error, "Post the receive before telling the sender, or use a standard send.")      \
    ROW(hidden_deadlock, error,                                                                              \
        "Use MPI_Sendrecv or post receives first, and make collective calls in the same order everywhere.")  \
    ROW(deadlock, error, "Find the call in the cycle whose partner is missing or comes too late.")           \
    ROW(lost_request, error, "Complete it with MPI_Wait or MPI_Test before its handle is overwritten.")      \
    ROW(unreceived_message, error, "Receive it, or correct its rank, tag or communicator.")                  \
    ROW(left_open, error, "Call MPI_Win_free or MPI_File_close before MPI_Finalize.")                        \
    ROW(leak, warning, "Free it once it is no longer used.")                                                 \
    ROW(open_epoch, error, "End the epoch with another MPI_Win_fence.")                                      \
    ROW(false_assertion, error, "Leave the assertion out, or make it true.")                                 \
    ROW(rma_race, error,                                                                                     \
        "Put a fence, or a flush and a message, between the two, or use accumulates of one datatype.")       \
    ROW(nonstandard_call, error, "Other MPI libraries refuse it. docs/abi.md says what it is taken to mean.") \
    ROW(failed_call, error, "Correct the argument that the error names.")
// clang-format on

enum class FindingId : std::uint8_t {
#define ROW(name, severity, fix) name,
    HAWSER_FINDINGS(ROW)
#undef ROW
};

struct FindingRow {
    std::string_view name;
    Severity severity;
    std::string_view fix;
};

inline constexpr std::array finding_table{
#define ROW(name, severity, fix) FindingRow{#name, Severity::severity, fix},
    HAWSER_FINDINGS(ROW)
#undef ROW
};

// One of the calls that a finding is about.
struct Party {
    int rank = 0;
    std::string procedure;
    std::string action;  // What it does, as in "sends 4 MPI_INT". It may be empty.
    Place place;
};

struct Finding {
    const FindingRow& row() const { return finding_table[static_cast<std::size_t>(id)]; }
    // As users see it: "type-mismatch".
    std::string name() const;
    // The same for findings of one kind that are about the same lines, whatever their ranks and amounts.
    std::string likeness() const;

    FindingId id{};
    std::string what;  // A sentence without its full stop.
    std::vector<Party> parties;
};

// "rank 3: MPI_Send sends 4 MPI_INT, in main at ring.c:12".
std::string describe_party(const Party& party);
// `details` are whole indented lines, which take the place of the parties' if there are any.
std::string describe_finding(const Finding& finding, std::string_view details = {});

// What the checker had held in this rank, until that question released it, has all been matched since.
struct HoldsMet {
    std::uint64_t question = 0;
};

}  // namespace hawser::job
