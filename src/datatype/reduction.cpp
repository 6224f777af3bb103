#include "datatype/reduction.hpp"

#include <algorithm>
#include <array>

namespace hawser::datatype {
namespace {

[[gnu::noinline]] void reduce_with_gaps(Kernel kernel, std::size_t element_bytes, const Buffer& in,
                                        const Buffer& inout) {
    std::array<std::byte, 4096> left;
    std::array<std::byte, 4096> right;
    const std::size_t step = left.size() / element_bytes * element_bytes;
    for (std::size_t offset = 0; offset < in.bytes; offset += step) {
        const std::size_t bytes = std::min(step, in.bytes - offset);
        in.read(offset, left.data(), bytes);
        inout.read(offset, right.data(), bytes);
        kernel(left.data(), right.data(), right.data(), bytes / element_bytes);
        inout.write(offset, right.data(), bytes);
    }
}

}  // namespace

void Reduction::apply(const void* in, void* inout, std::int64_t count) const {
    if (count == 0) return;
    if (function_) return function_->apply(in, inout, count);
    if (!kernel_) return;
    const Buffer left = type_->buffer(in, count);
    const Buffer right = type_->buffer(inout, count);
    if (left.layout)
        reduce_with_gaps(kernel_, element_bytes(), left, right);
    else
        kernel_(left.base, right.base, right.base, left.bytes / element_bytes());
}

}  // namespace hawser::datatype
