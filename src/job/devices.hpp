// Which adapters a host has, as sysfs tells: this loads no library and scans no bus.
#pragma once

#include <string>

namespace hawser::job {

bool has_rdma_device(const std::string& classes = "/sys/class");
bool has_active_rdma_port();
bool has_slingshot_device(const std::string& classes = "/sys/class");
// Whether it has an adapter for Slingshot, EFA or Omni-Path.
bool has_ofi_device(const std::string& classes = "/sys/class");

}  // namespace hawser::job
