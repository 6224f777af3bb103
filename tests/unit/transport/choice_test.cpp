// Which devices call for libfabric, and which of its providers a rank takes.
#include <gtest/gtest.h>

#include <cstring>
#include <filesystem>

#include "job/devices.hpp"
#include "strict_provider.hpp"
#include "transport/memory_watch.hpp"
#include "transport/ofi/provider.hpp"

namespace hawser::transport {
namespace {

TEST(Devices, are_told_apart_by_class_and_driver) {
    namespace files = std::filesystem;
    std::string root = ::testing::TempDir() + "classes.XXXXXX";
    ASSERT_TRUE(mkdtemp(root.data()));
    const auto add = [&](const std::string& device, const std::string& driver) {
        files::create_directories(root + device + "/device");
        files::create_symlink("../../bus/pci/drivers/" + driver, root + device + "/device/driver");
    };
    files::create_directories(root + "/cxi");
    EXPECT_FALSE(job::has_rdma_device(root) || job::has_ofi_device(root));
    add("/infiniband/rdmap1s0", "mlx5_core");
    EXPECT_TRUE(job::has_rdma_device(root));
    for (const auto& [device, driver] : {std::pair("/infiniband/rdmap0s6", "efa"),
                                         {"/infiniband/hfi1_0", "hfi1"},
                                         {"/cxi/cxi0", "cxi_ss1"}}) {
        EXPECT_FALSE(job::has_ofi_device(root));
        add(device, driver);
        EXPECT_TRUE(job::has_ofi_device(root));
        files::remove_all(root + device);
    }
    files::remove_all(root);
}

std::uint64_t asked_capabilities = 0;

int list_a_mixed_host(std::uint32_t, const char*, const char*, std::uint64_t, const fi_info* hints,
                      fi_info** next) {
    asked_capabilities = hints->caps;
    constexpr std::array<std::array<const char*, 3>, 5> offers{{{"verbs;ofi_rxm", "IB", "mlx5_0"},
                                                                {"efa", "efa-direct", "efa_2-rdm"},
                                                                {"efa", "efa", "efa_0-rdm"},
                                                                {"efa", "efa", "efa_0-rdm"},
                                                                {"efa", "efa", "efa_1-rdm"}}};
    for (const auto& [provider, fabric, domain] : offers) {
        fi_info& offer = *(*next = testing::strict_library().copy_info(nullptr));
        offer.fabric_attr->prov_name = strdup(provider);
        offer.fabric_attr->name = strdup(fabric);
        offer.domain_attr->name = strdup(domain);
        next = &offer.next;
    }
    return 0;
}

std::string chosen(std::string_view interfaces, int rank, bool only_native = true, int host_size = 3) {
    ofi::Library library = testing::strict_library();
    library.get_info = list_a_mixed_host;
    const Circumstances given{
        .beside_shared_memory = host_size > 1, .host_size = host_size, .host_rank = rank};
    const auto adapters =
        ofi::choose_adapters(library, *Selection::parse(interfaces), {"", only_native, given});
    if (!adapters) return "none";
    std::string names;
    for (const ofi::Description& each : *adapters)
        names.append(names.empty() ? "" : " ").append(each->domain_attr->name);
    return names;
}

TEST(Providers, a_rank_alone_on_its_host_takes_every_adapter) {
    EXPECT_EQ(chosen("", 0, true, 1), "efa_0-rdm efa_1-rdm");
}

TEST(Providers, reach_their_own_host_only_where_shared_memory_does_not) {
    for (const int host_size : {1, 2}) {
        chosen("", 0, true, host_size);
        EXPECT_EQ((asked_capabilities & FI_LOCAL_COMM) != 0, host_size == 1);
    }
}

TEST(Providers, start_with_variables_that_suit_slingshot_and_are_then_taken_back) {
    for (const bool wants_cache : {false, true}) {
        const ofi::Quarantine quarantine(wants_cache);
        const bool caches = wants_cache && MemoryWatch::start();
        EXPECT_EQ(quarantine.library_caches(), caches);
        EXPECT_STREQ(std::getenv("FI_MR_CACHE_MONITOR"), caches ? "userfaultfd" : "disabled");
        EXPECT_STREQ(std::getenv("FI_CXI_RX_MATCH_MODE"), "hybrid");
    }
    EXPECT_FALSE(std::getenv("FI_MR_CACHE_MONITOR") || std::getenv("FI_CXI_RX_MATCH_MODE"));
}

TEST(Providers, ranks_take_turns_over_the_native_adapters_that_are_allowed) {
    EXPECT_EQ(chosen("", 0, false), "efa_0-rdm");
    EXPECT_EQ(chosen("", 1), "efa_1-rdm");
    EXPECT_EQ(chosen("", 2), "efa_0-rdm");
    EXPECT_EQ(chosen("^efa_0", 0), "efa_1-rdm");
    EXPECT_EQ(chosen("mlx5_0", 0), "none");
    EXPECT_EQ(chosen("mlx5_0", 0, false), "mlx5_0");
}

}  // namespace
}  // namespace hawser::transport
