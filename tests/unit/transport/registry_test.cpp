// The registration cache, against the real kernel's reports and a device that only counts.
#include "transport/registry.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <cstring>

namespace hawser::transport {
namespace {

constexpr std::size_t megabyte = 1 << 20;

struct WillingDevice final : MemoryDomain {
    std::unique_ptr<MemoryKeys> register_pages(const Extent&, Writers) override {
        return std::make_unique<MemoryKeys>();
    }
};

std::byte* map(std::size_t bytes, void* where = nullptr, int kind = MAP_PRIVATE) {
    return static_cast<std::byte*>(
        mmap(where, bytes, PROT_READ | PROT_WRITE, kind | MAP_ANONYMOUS | (where ? MAP_FIXED : 0), -1, 0));
}

class RegistrationCache : public ::testing::Test {
protected:
    void SetUp() override {
        if (!MemoryWatch::start()) GTEST_SKIP() << "userfaultfd is not allowed here";
        ASSERT_FALSE(reuses(memory_));
        ASSERT_TRUE(reuses(memory_));
    }

    bool reuses(const std::byte* start, std::size_t bytes = megabyte) {
        const std::uint64_t before = services_.counters[Counter::registrations];
        EXPECT_EQ(registry_->pin_front(device_, {start, bytes}, {start, bytes}).bytes(), bytes);
        return services_.counters[Counter::registrations] == before;
    }

    Lock lock_;
    SystemClock clock_;
    Services services_{Settings(), lock_, clock_, WaitSet(), {}};
    WillingDevice device_;
    std::optional<Registry> registry_{std::in_place, services_, Budget{8 * megabyte, ""},
                                      Registry::Pinning::costly};
    std::byte* memory_ = map(4 * megabyte);
};

TEST_F(RegistrationCache, serves_any_part_of_what_it_has) {
    EXPECT_TRUE(reuses(memory_ + 5000, 100'000));
    EXPECT_FALSE(reuses(memory_ + 5000, megabyte));
}

TEST_F(RegistrationCache, forgets_memory_that_is_mapped_again) {
    munmap(memory_, 4 * megabyte);
    map(4 * megabyte, memory_);
    EXPECT_FALSE(reuses(memory_));
    EXPECT_TRUE(reuses(memory_));
    map(64 << 10, memory_ + megabyte / 2);
    EXPECT_FALSE(reuses(memory_));
}

TEST_F(RegistrationCache, forgets_pages_that_are_discarded) {
    madvise(memory_ + megabyte / 2, 64 << 10, MADV_DONTNEED);
    EXPECT_FALSE(reuses(memory_));
}

TEST_F(RegistrationCache, lets_a_mapping_move_though_only_part_of_it_was_sent) {
    std::byte* elsewhere = map(8 * megabyte);
    ASSERT_EQ(mremap(memory_, 4 * megabyte, 8 * megabyte, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere),
              elsewhere);
    map(4 * megabyte, memory_);
    EXPECT_FALSE(reuses(memory_));
}

TEST_F(RegistrationCache, forgets_everything_after_more_changes_than_it_can_list) {
    madvise(memory_ + megabyte / 2, 64 << 10, MADV_DONTNEED);
    for (int change = 0; change < 200; ++change) madvise(memory_ + 3 * megabyte, 64 << 10, MADV_DONTNEED);
    EXPECT_FALSE(reuses(memory_));
}

TEST_F(RegistrationCache, never_keeps_shared_memory) {
    const std::byte* shared = map(megabyte, nullptr, MAP_SHARED);
    EXPECT_FALSE(reuses(shared));
    EXPECT_FALSE(reuses(shared));
}

TEST_F(RegistrationCache, leaves_to_be_copied_what_is_short_and_cannot_be_kept) {
    const std::span<const std::byte> shared(map(megabyte, nullptr, MAP_SHARED), megabyte / 2);
    EXPECT_FALSE(registry_->pin_front(device_, shared, shared));
    // The refusal is remembered, so the list of mappings is not read again to find that it is private now.
    map(megabyte, const_cast<std::byte*>(shared.data()));
    EXPECT_FALSE(registry_->pin_front(device_, shared, shared));
}

TEST_F(RegistrationCache, evicts_the_oldest_to_stay_within_its_budget) {
    const std::byte* more = map(8 * megabyte);
    for (std::size_t index = 0; index < 8; ++index) EXPECT_FALSE(reuses(more + index * megabyte));
    EXPECT_TRUE(reuses(more));
    EXPECT_FALSE(reuses(memory_));
    EXPECT_EQ(services_.counters[Counter::registrations_refused], 0U);
}

TEST_F(RegistrationCache, leaves_no_munmap_waiting_though_a_child_outlives_it) {
    const pid_t child = fork();
    if (child == 0) _exit(static_cast<int>(sleep(600)));
    registry_.reset();
    EXPECT_EQ(munmap(memory_, 4 * megabyte), 0);
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
}

}  // namespace
}  // namespace hawser::transport
