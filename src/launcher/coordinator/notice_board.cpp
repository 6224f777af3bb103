#include "launcher/coordinator/notice_board.hpp"

#include "job/report.hpp"

namespace hawser::launcher {
namespace {

constexpr auto gathering_time = std::chrono::seconds(1);

}  // namespace

void NoticeBoard::post(int rank, const Notice& notice) {
    if (static_cast<std::size_t>(notice.id) >= notice_table.size()) return;
    std::set<int>& ranks = seen_by_[{notice.id, notice.text}];
    if (ranks.empty()) pending_.push_back({notice, SteadyClock::now() + gathering_time});
    ranks.insert(rank);
}

std::string NoticeBoard::take_due(Poller& poller) {
    std::string lines;
    while (!pending_.empty()) {
        const auto& [notice, due] = pending_.front();
        if (const auto left = due - SteadyClock::now();
            left > Duration{} && seen_by_[{notice.id, notice.text}].size() < ranks_) {
            poller.wake_after(left);
            break;
        }
        lines += take_first();
    }
    return lines;
}

std::string NoticeBoard::take_all() {
    std::string lines;
    while (!pending_.empty()) lines += take_first();
    return lines;
}

std::string NoticeBoard::take_first() {
    const Notice notice = std::move(pending_.front().notice);
    pending_.pop_front();
    return job::describe_notice(notice, seen_by_[{notice.id, notice.text}], {job::own_host_name()});
}

}  // namespace hawser::launcher
