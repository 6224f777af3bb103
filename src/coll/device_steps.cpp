#include "coll/device_steps.hpp"

#include <algorithm>
#include <array>

#include "datatype/device_buffers.hpp"

namespace hawser::coll {
namespace {

using datatype::Buffer;
using datatype::Number;
using memory::Arithmetic;

// The operators that devices have come first in both enumerations.
std::optional<Arithmetic> arithmetic_of(const datatype::Reduction& how) {
    constexpr std::array numbers{Number::int32,  Number::uint32,  Number::int64,
                                 Number::uint64, Number::float32, Number::float64};
    static_assert(static_cast<int>(Arithmetic::Operator::bit_xor) ==
                  static_cast<int>(datatype::Operator::bit_xor));
    const std::optional<datatype::Element>& element = how.type().element();
    if (!how.kernel() || !element || how.type().true_lower_bound() != 0) return std::nullopt;
    const auto* const number = std::ranges::find(numbers, element->number);
    if (number == numbers.end() || element->bytes() != bytes_of(*number)) return std::nullopt;
    for (int op = 0; op <= static_cast<int>(Arithmetic::Operator::bit_xor); ++op)
        if (find_kernel(static_cast<datatype::Operator>(op), *element) == how.kernel())
            return Arithmetic{static_cast<Arithmetic::Operator>(op),
                              static_cast<Arithmetic::Number>(number - numbers.begin())};
    return std::nullopt;
}

}  // namespace

std::optional<DeviceReduction> DeviceReduction::find(const datatype::Reduction& how, const Buffer& input,
                                                     const Buffer& result) {
    const std::optional<Arithmetic> arithmetic = arithmetic_of(how);
    if (!arithmetic) return std::nullopt;
    memory::Queue* queue = nullptr;
    for (const Buffer& buffer : {input, result}) {
        if (buffer.bytes == 0) continue;
        memory::Queue* const own = datatype::queue_of(buffer);
        if (!own || (queue && own != queue) || Buffer().distance_to(buffer) % how.element_bytes() != 0)
            return std::nullopt;
        queue = own;
    }
    const memory::Kernel kernel = queue ? queue->kernel_for(*arithmetic) : memory::Kernel::none;
    if (kernel == memory::Kernel::none) return std::nullopt;
    return DeviceReduction{queue, kernel};
}

std::byte* DeviceSteps::take_scratch(std::size_t bytes) {
    return bytes == 0 ? nullptr : scratch_.emplace_back(device_->queue->take_scratch(bytes)).get();
}

void DeviceSteps::copy(const Buffer& from, const Buffer& to, std::size_t bytes) {
    if (device_ && from.on_device() && to.on_device()) {
        datatype::copy_within(*device_->queue, from, to, bytes);
        return watch_queue();
    }
    staged_.emplace(from, to, bytes);
    progress_.defer_polling(*this);
}

void DeviceSteps::reduce(const std::byte* left, const std::byte* right, std::byte* out, std::size_t count) {
    device_->queue->combine(device_->kernel, left, right, out, count);
    watch_queue();
}

void DeviceSteps::watch_queue() {
    marker_ = device_->queue->mark();
    progress_.defer_polling(*this);
}

bool DeviceSteps::run() {
    const bool happened = staged_ ? staged_->advance() : device_->queue->reached(marker_);
    if (staged_ ? !staged_->done() : !happened) {
        progress_.defer_polling(*this);
        return happened;
    }
    staged_.reset();
    marker_ = memory::Marker::none;
    on_end_();
    return true;
}

void DeviceSteps::abandon() {
    unlink();
    staged_.reset();
    if (running()) device_->queue->await(std::exchange(marker_, memory::Marker::none));
}

void DeviceSteps::clear() {
    device_.reset();
    scratch_.clear();
}

}  // namespace hawser::coll
