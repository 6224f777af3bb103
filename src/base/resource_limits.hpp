// The process's limits on address space and on the size of files, which the program may change at any time.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>

namespace hawser {

// `ulimit -v` and `ulimit -f`, in bytes. Where there is no limit, they give the largest size.
std::size_t address_space_limit();
// A process that grows any file past this, even a memfd, is killed by SIGXFSZ.
std::size_t file_size_limit();

// For the end of an error about memory: " (`ulimit -v` is N KiB)", or nothing where there is no limit.
std::string address_space_hint();

// Permission to take address space for something that only makes Hawser quicker. The program may need
// nearly all that `ulimit -v` allows, so all grants together stay within a small part of that.
class AddressSpaceGrant {
public:
    static std::optional<AddressSpaceGrant> request(std::size_t bytes);

    AddressSpaceGrant() = default;
    AddressSpaceGrant(AddressSpaceGrant&& other) noexcept : bytes_(std::exchange(other.bytes_, 0)) {}
    AddressSpaceGrant& operator=(AddressSpaceGrant&& other) noexcept {
        std::swap(bytes_, other.bytes_);
        return *this;
    }
    ~AddressSpaceGrant();

private:
    std::size_t bytes_ = 0;
};

// Whether this process has the right to lock memory beyond `ulimit -l`.
bool may_lock_any_amount();

}  // namespace hawser
