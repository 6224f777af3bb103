#pragma once

#include <memory>

#include "datatype/device_buffers.hpp"

namespace hawser::datatype {

// A private copy of a buffer's packed bytes.
class PackedCopy {
public:
    PackedCopy() = default;
    // The caller holds `lock`, which is let go during a copy from a device.
    PackedCopy(const Buffer& original, Lock& lock)
        : bytes_(original.bytes), copy_(std::make_unique_for_overwrite<std::byte[]>(bytes_)) {
        copy_unlocked(lock, original, buffer(), bytes_);
    }

    Buffer buffer() const { return Buffer(copy_.get(), bytes_); }

private:
    std::size_t bytes_ = 0;
    std::unique_ptr<std::byte[]> copy_;
};

}  // namespace hawser::datatype
