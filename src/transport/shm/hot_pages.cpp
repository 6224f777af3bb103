#include "transport/shm/hot_pages.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "base/mapping.hpp"

namespace hawser::transport::shm {
namespace {

constexpr int collapse = 25;  // MADV_COLLAPSE, of Linux 6.1. It changes neither contents nor addresses.
constexpr std::size_t most_regions = 4096;

// The kernel would oblige even where its administrator has turned huge pages off.
bool system_allows() {
    std::string modes;
    std::getline(std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled"), modes);
    return !modes.empty() && modes.find("[never]") == std::string::npos;
}

}  // namespace

void HotPages::note_use(std::span<const std::byte> memory) {
    if (allowed_ == false) return;
    if (regions_.size() >= most_regions) regions_.clear();
    const auto begin = reinterpret_cast<std::uintptr_t>(memory.data());
    const std::uintptr_t end = begin + memory.size();
    for (std::uintptr_t start = begin - begin % huge_page; start < end; start += huge_page) {
        Region& region = regions_[start];
        region.used_bytes += std::min(end, start + huge_page) - std::max(begin, start);
        if (region.used_bytes < region.threshold) continue;
        region.threshold *= 4;  // It may fail for now, or the memory be freed and mapped anew.
        if (!allowed_) allowed_ = system_allows();
        if (*allowed_) madvise(reinterpret_cast<void*>(start), huge_page, collapse);
    }
}

}  // namespace hawser::transport::shm
