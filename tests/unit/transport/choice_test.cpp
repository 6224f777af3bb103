// Which devices call for libfabric, and which of its providers a rank takes.
#include <gtest/gtest.h>

#include <cstring>
#include <filesystem>

#include "strict_provider.hpp"
#include "transport/devices.hpp"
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
    EXPECT_FALSE(has_rdma_device(root) || has_ofi_device(root));
    add("/infiniband/rdmap1s0", "mlx5_core");
    EXPECT_TRUE(has_rdma_device(root));
    for (const auto& [device, driver] : {std::pair("/infiniband/rdmap0s6", "efa"),
                                         {"/infiniband/hfi1_0", "hfi1"},
                                         {"/cxi/cxi0", "cxi_ss1"}}) {
        EXPECT_FALSE(has_ofi_device(root));
        add(device, driver);
        EXPECT_TRUE(has_ofi_device(root));
        files::remove_all(root + device);
    }
    files::remove_all(root);
}

int list_a_mixed_host(std::uint32_t, const char*, const char*, std::uint64_t, const fi_info*,
                      fi_info** next) {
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

std::string chosen(std::string_view interfaces, std::uint64_t rank, bool only_native = true) {
    ofi::Library library = testing::strict_library();
    library.get_info = list_a_mixed_host;
    const auto choice =
        ofi::choose_provider(library, *Selection::parse(interfaces), {"", only_native, false, rank});
    return choice ? (*choice)->domain_attr->name : "none";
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
