#include "job/job.hpp"

#include <gtest/gtest.h>
#include <poll.h>
#include <rapidcheck.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "job/channel.hpp"
#include "job/cores.hpp"
#include "job/local_socket.hpp"
#include "job/notice_merger.hpp"
#include "job/protocol.hpp"
#include "job/report.hpp"

namespace hawser::job {
namespace {

TEST(Wire, messages_come_back_whole_and_no_part_of_one_is_a_message) {
    EXPECT_TRUE(rc::check([](int status, const std::string& reason) {
        const std::string bytes = encode(FromRank{Abort{status, reason}});
        const auto message = std::get<Abort>(decode<FromRank>(bytes).value());
        RC_ASSERT(message.status == status && message.reason == reason);
        for (std::size_t length = 0; length < bytes.size(); ++length)
            RC_ASSERT(!decode<FromRank>(bytes.substr(0, length)));
        RC_ASSERT(!decode<FromRank>(bytes + 'x'));
    }));
}

TEST(Wire, every_member_of_a_struct_travels_in_its_order) {
    struct Record {
        std::array<std::uint8_t, 2> pair;
        Death nested;
        std::string text;
    };
    const std::string bytes = encode(Record{{1, 2}, {3, 4}, "five"});
    EXPECT_EQ(bytes,
              "\1\2" + encode(3) + encode(std::uint64_t{4}) + encode(false) + encode(std::string("five")));
    EXPECT_EQ(encode(decode<Record>(bytes).value()), bytes);
}

TEST(Wire, lengths_and_kinds_are_not_trusted) {
    EXPECT_FALSE(decode<std::vector<std::uint64_t>>("\xff\xff\xff\xff"));
    EXPECT_FALSE(decode<std::string>("\xff\xff\xff\xff"));
    EXPECT_FALSE(decode<FromRank>("\x7f"));
}

TEST(Channel, keeps_order_through_a_full_socket_and_refuses_a_long_frame) {
    std::array<int, 2> ends{};
    ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    Channel<std::string, std::string> sender(Descriptor{ends[0]}, 0);
    Channel<std::string, std::string> receiver(Descriptor{ends[1]}, 1 << 20);
    const auto text = [](int i) { return std::string(i * 9001, static_cast<char>(i)); };
    for (int i = 0; i < 40; ++i) sender.send(text(i));
    sender.send(std::string(1 << 20, 'x'));
    EXPECT_GT(sender.backlog(), 0U);
    int received = 0;
    for (int turn = 0; turn < 100000 && !receiver.ended(); ++turn) {
        sender.flush();
        if (const auto message = receiver.receive()) {
            EXPECT_TRUE(*message == text(received++));
        }
    }
    EXPECT_EQ(received, 40);
    EXPECT_TRUE(receiver.ended());
}

TEST(Tokens, come_back_from_their_text) {
    const Token token = *random_token();
    EXPECT_EQ(token_from_hex(to_hex(token)), token);
    EXPECT_FALSE(token_from_hex(std::string(63, '0') + 'g'));
}

using Step = Handshake::Step;

struct Handshakes : testing::Test {
    Token secret = *random_token();
    Handshake dialler = *Handshake::dial(secret, 7);
    Handshake listener = *Handshake::answer(secret, dialler.say(Step::hello), 9);
};

TEST_F(Handshakes, yield_a_key_for_each_direction_and_show_the_terms) {
    ASSERT_TRUE(dialler.hear(Step::answer, listener.say(Step::answer)));
    ASSERT_TRUE(listener.hear(Step::confirmation, dialler.say(Step::confirmation)));
    EXPECT_EQ(dialler.keys().sending, listener.keys().receiving);
    EXPECT_EQ(dialler.keys().receiving, listener.keys().sending);
    EXPECT_NE(dialler.keys().sending, dialler.keys().receiving);
    EXPECT_EQ(std::pair(dialler.far_end().terms, listener.far_end().terms), std::pair(9UL, 7UL));
}

TEST_F(Handshakes, refuse_a_message_with_any_bit_changed) {
    ASSERT_TRUE(dialler.hear(Step::answer, listener.say(Step::answer)));
    const Handshake fresh = *Handshake::dial(secret, 7);
    const auto changed = [](const Handshake::Message& message, std::size_t bit) {
        std::string bytes = encode(message);
        bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ 1 << bit % 8);
        return decode<Handshake::Message>(bytes).value();
    };
    for (std::size_t bit = 0; bit < 8 * sizeof(Handshake::Message); ++bit) {
        EXPECT_FALSE(Handshake::answer(secret, changed(fresh.say(Step::hello), bit), 0));
        EXPECT_FALSE(dialler.hear(Step::answer, changed(listener.say(Step::answer), bit)));
        EXPECT_FALSE(listener.hear(Step::confirmation, changed(dialler.say(Step::confirmation), bit)));
    }
}

TEST_F(Handshakes, refuse_other_secrets_reflections_and_recordings) {
    const Handshake::Message hello = dialler.say(Step::hello);
    EXPECT_FALSE(Handshake::answer(*random_token(), hello, 0));
    EXPECT_FALSE(dialler.hear(Step::answer, hello));
    EXPECT_FALSE(listener.hear(Step::confirmation, listener.say(Step::answer)));
    EXPECT_FALSE(Handshake::dial(secret, 7)->hear(Step::answer, listener.say(Step::answer)));

    ASSERT_TRUE(dialler.hear(Step::answer, listener.say(Step::answer)));
    Handshake replayed = *Handshake::answer(secret, hello, 9);
    EXPECT_FALSE(replayed.hear(Step::confirmation, dialler.say(Step::confirmation)));
    EXPECT_NE(replayed.keys().sending, listener.keys().sending);
}

TEST(Report, ranks_are_written_as_ranges) {
    EXPECT_EQ(describe_ranks({3}), "rank 3");
    EXPECT_EQ(describe_ranks({0, 1, 2, 7, 9, 10}), "ranks 0-2,7,9-10");
}

TEST(Notices, a_shortage_of_locked_memory_hides_only_the_slow_paths_that_it_causes) {
    const auto is_printed = [](int node, const std::string& text) {
        const std::vector<std::string> hosts{"short", "b", "c"};
        NoticeMerger notices(hosts, hosts.size());
        notices.post(0, 0, {NoticeId::locked_memory, "Too little may be locked."});
        notices.post(node, node, {NoticeId::slow_network, text});
        return notices.take_all().find(text) != std::string::npos;
    };
    EXPECT_FALSE(is_printed(0, "b is reached by TCP, though"));
    EXPECT_FALSE(is_printed(1, "short is reached by TCP, though"));
    EXPECT_TRUE(is_printed(1, "c is reached by TCP, though"));
    EXPECT_TRUE(is_printed(0, "shared memory fits neither in a file"));
}

std::optional<double> quota_with(std::initializer_list<std::pair<std::string, const char*>> files) {
    const std::string root = testing::TempDir() + "quota-" + to_hex(*random_token());
    for (const auto& [name, text] : files) {
        std::filesystem::create_directories(std::filesystem::path(root + name).parent_path());
        std::ofstream(root + name) << text << '\n';
    }
    const auto quota = cpu_quota(root);
    std::filesystem::remove_all(root);
    return quota;
}

TEST(Cores, the_tightest_quota_above_the_process_counts) {
    EXPECT_EQ(quota_with({{"/proc/self/cgroup", "0::/a/b/c"},
                          {"/sys/fs/cgroup/a/cpu.max", "150000 100000"},
                          {"/sys/fs/cgroup/a/b/cpu.max", "400000 100000"},
                          {"/sys/fs/cgroup/a/b/c/cpu.max", "max 100000"}}),
              1.5);
    EXPECT_EQ(quota_with({{"/proc/self/cgroup", "3:cpuset:/x\n2:cpu,cpuacct:/docker/hidden\n0::/"},
                          {"/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000"},
                          {"/sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000"}}),
              2.0);
    EXPECT_FALSE(quota_with({{"/proc/self/cgroup", "1:cpu:/"},
                             {"/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1"},
                             {"/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"}}));
    EXPECT_FALSE(quota_with({}));
}

TEST(Locality, a_device_is_as_far_as_the_column_of_its_node_says) {
    const std::string root = testing::TempDir() + "locality" + std::to_string(getpid());
    const auto write = [&](const std::string& name, const char* text) {
        std::filesystem::create_directories(std::filesystem::path(root + name).parent_path());
        std::ofstream(root + name) << text << '\n';
    };
    for (const int cpu : allowed_cpus()) {
        const std::string folder = "/sys/devices/system/cpu/cpu" + std::to_string(cpu);
        write(folder + "/topology/physical_package_id", "1");
        write(folder + "/node2/cpulist", "");
        write(folder + "/cache/index3/shared_cpu_list", "16-23,144-151");
    }
    for (const std::string node : {"0", "2", "8"})  // The numbers of nodes may have gaps.
        write("/sys/devices/system/node/node" + node + "/distance", "32 10 12");
    write("/sys/near/numa_node", "8");
    write("/sys/far/numa_node", "0");
    write("/sys/virtual/numa_node", "-1");
    EXPECT_EQ(own_locality(root), (Locality{1, 2, 16}));
    EXPECT_EQ(distance_to_device("near", root), 12);
    EXPECT_EQ(distance_to_device("far", root), 32);
    EXPECT_EQ(distance_to_device("virtual", root), 0);
    std::filesystem::remove_all(root);
    EXPECT_EQ(own_locality(root), Locality{});
}

TEST(Cores, the_affinity_mask_limits_a_job_of_one) {
    std::thread([] {
        cpu_set_t one{};
        CPU_SET(allowed_cpus().front(), &one);
        ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
        EXPECT_EQ((*join())->placement().usable_cores, 1);
    }).join();
}

// Plays the agent for one call of `join`.
class Joining : public testing::Test {
protected:
    Result<std::unique_ptr<Job>> join_agent_that_holds(const Token& agents_secret) {
        const std::string name = "hawser-test-" + to_hex(*random_token());
        const AbstractAddress address(name);
        const Descriptor listener(socket(AF_UNIX, SOCK_STREAM, 0));
        EXPECT_EQ(bind(listener.get(), address.get(), address.size()), 0);
        listen(listener.get(), 1);
        setenv(socket_variable, name.c_str(), 1);
        setenv(secret_variable, to_hex(secret).c_str(), 1);
        setenv(rank_variable, "2", 1);
        const std::jthread agent([&] {
            rank.emplace(Descriptor(accept(listener.get(), nullptr, nullptr)), largest_frame_from_rank);
            Handshake handshake = *Handshake::dial(agents_secret, 0);
            rank->send(Challenge{protocol_version, handshake.say(Step::hello)});
            const auto said = rank->await();
            if (!said) return;
            const auto hello = std::get<Hello>(*said);
            EXPECT_TRUE(handshake.hear(Step::answer, hello.answer));
            const Descriptor memory(memfd_create("test", 0));
            EXPECT_EQ(write(memory.get(), "x", 1), 1);
            rank->attach(memory.get());
            rank->send(Welcome{handshake.say(Step::confirmation), false,
                               Placement{77, hello.rank(), 5, 1, {2, 3}, 6}});
            rank->send(Death{4, 77});
        });
        return join();
    }

    void TearDown() override { unsetenv(socket_variable); }

    Token secret = *random_token();
    std::optional<Channel<ToRank, FromRank>> rank;
};

TEST_F(Joining, brings_the_placement_the_memory_and_word_of_deaths) {
    const auto job = join_agent_that_holds(secret);
    ASSERT_TRUE(job);
    const Placement& place = (*job)->placement();
    EXPECT_EQ(std::tuple(place.job_id, place.rank, place.size, place.application, place.usable_cores),
              std::tuple(77U, 2, 5, 1, 6));
    EXPECT_EQ(place.host_ranks, (std::vector{2, 3}));
    EXPECT_EQ(lseek((*job)->shared_memory(), 0, SEEK_END), 1);
    pollfd news{(*job)->descriptors().at(0), POLLIN, 0};
    EXPECT_EQ(poll(&news, 1, 0), 1);
    const std::vector<Death> deaths = (*job)->collect_news().deaths;
    ASSERT_EQ(deaths.size(), 1U);
    EXPECT_EQ(std::tuple(deaths[0].rank, deaths[0].job), std::tuple(4, 77U));
    EXPECT_TRUE((*job)->collect_news().deaths.empty());
}

TEST_F(Joining, refuses_an_agent_without_the_secret) { EXPECT_FALSE(join_agent_that_holds(*random_token())); }

}  // namespace
}  // namespace hawser::job
