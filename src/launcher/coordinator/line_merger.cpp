#include "launcher/coordinator/line_merger.hpp"

#include <algorithm>

namespace hawser::launcher {
namespace {

constexpr auto prompt_delay = std::chrono::milliseconds(50);
constexpr auto wait_for_line_end = std::chrono::seconds(2);
constexpr std::size_t longest_held_line = 1 << 20;
constexpr std::size_t most_waiting_bytes = 64 << 20;

std::size_t first_line_length(std::string_view bytes) {
    return std::min(bytes.find('\n'), bytes.size() - 1) + 1;
}

}  // namespace

void LineMerger::add(int source, std::string_view bytes) {
    Waiting& waiting = waiting_[source];
    const std::size_t newline = bytes.rfind('\n');
    if (newline != std::string_view::npos || waiting.complete == waiting.bytes.size())
        waiting.show_at = now_ + prompt_delay;
    if (newline != std::string_view::npos) waiting.complete = waiting.bytes.size() + newline + 1;
    waiting.bytes += bytes;
    waiting_bytes_ += bytes.size();
    if (waiting.bytes.size() - waiting.complete > longest_held_line) waiting.show_at = now_;
}

void LineMerger::close(int source) {
    if (const auto found = waiting_.find(source); found != waiting_.end())
        found->second.complete = found->second.bytes.size();
    if (open_line_ == source) reserved_until_ = {};
}

void LineMerger::close_all() {
    for (const auto& [source, waiting] : waiting_) close(source);
    reserved_until_ = {};
}

void LineMerger::note_new_line() { open_line_.reset(); }

bool LineMerger::others_must_wait() const {
    return open_line_ && now_ < reserved_until_ && waiting_bytes_ < most_waiting_bytes;
}

std::optional<Duration> LineMerger::release(std::string& output) {
    if (const auto own = waiting_.find(open_line_.value_or(-1)); own != waiting_.end())
        emit(own->first, own->second, first_line_length(own->second.bytes), output);
    if (!others_must_wait())
        for (auto& [source, waiting] : waiting_) emit(source, waiting, waiting.complete, output);

    std::optional<Duration> next;
    for (auto& [source, waiting] : waiting_) {
        if (waiting.bytes.empty()) continue;
        // One unfinished line is worth breaking for another only if that may be a prompt, or is huge.
        const bool line_is_live = open_line_ && reserved_until_ != Duration{};
        if (line_is_live && waiting.complete == 0 && source != 0 && waiting.bytes.size() <= longest_held_line)
            continue;
        const Duration due = others_must_wait() ? reserved_until_ : waiting.show_at;
        if (due > now_) {
            next = std::min(due - now_, next.value_or(Duration::max()));
            continue;
        }
        emit(source, waiting, waiting.bytes.size(), output);
        reserved_until_ = now_ + wait_for_line_end;
    }
    std::erase_if(waiting_, [](const auto& entry) { return entry.second.bytes.empty(); });
    return next;
}

void LineMerger::emit(int source, Waiting& waiting, std::size_t count, std::string& output) {
    if (count == 0) return;
    if (open_line_ && open_line_ != source) {
        output += '\n';
        open_line_.reset();
    }
    const bool tag = prefixer_ && source != launcher;
    for (std::string_view rest(waiting.bytes.data(), count); !rest.empty();) {
        const std::string_view piece = tag ? rest.substr(0, first_line_length(rest)) : rest;
        if (tag && !open_line_) output += prefixer_(source);
        output += piece;
        if (!open_line_ || piece.ends_with('\n')) reserved_until_ = {};
        open_line_ = piece.ends_with('\n') ? std::nullopt : std::optional(source);
        rest.remove_prefix(piece.size());
    }
    waiting.bytes.erase(0, count);
    waiting.complete -= std::min(count, waiting.complete);
    waiting_bytes_ -= count;
}

}  // namespace hawser::launcher
