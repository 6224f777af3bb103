// The steps of a schedule that a device carries out, one at a time, and the memory that it has for them.
#pragma once

#include <optional>
#include <vector>

#include "base/progress.hpp"
#include "datatype/reduction.hpp"
#include "datatype/staging.hpp"

namespace hawser::coll {

// A device that holds a reduction's operands, and its kernel for them.
struct DeviceReduction {
    // Nothing unless there is a kernel, and the buffers that are not empty lie aligned in one context.
    static std::optional<DeviceReduction> find(const datatype::Reduction& how, const datatype::Buffer& input,
                                               const datatype::Buffer& result);

    memory::Queue* queue;
    memory::Kernel kernel;
};

// A step is advanced from the progress loop, which calls `on_end` when it is over.
class DeviceSteps final : private Task {
public:
    DeviceSteps(Progress& progress, FunctionRef<void()> on_end) : progress_(progress), on_end_(on_end) {}

    // From then on the schedule's vectors, its scratch ones too, are on that device.
    void reduce_on(const DeviceReduction& device) { device_ = device; }
    bool holds_vectors() const { return device_.has_value(); }
    std::byte* take_scratch(std::size_t bytes);

    bool running() const { return staged_ || marker_ != memory::Marker::none; }
    void copy(const datatype::Buffer& from, const datatype::Buffer& to, std::size_t bytes);
    void reduce(const std::byte* left, const std::byte* right, std::byte* out, std::size_t count);

    // Waits for the device to let go of the step's buffers, and never calls `on_end` for it.
    void abandon();
    void clear();

private:
    bool run() override;
    void watch_queue();

    Progress& progress_;
    FunctionRef<void()> on_end_;
    std::optional<datatype::StagedCopy> staged_;
    std::optional<DeviceReduction> device_;
    memory::Marker marker_ = memory::Marker::none;
    std::vector<memory::Lease> scratch_;
};

}  // namespace hawser::coll
