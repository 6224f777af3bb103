// What an accumulating operation does to the target's elements, and what makes that atomic.
#pragma once

#include <pthread.h>

#include <cstddef>
#include <cstdint>

#include "base/lock.hpp"
#include "datatype/buffer.hpp"
#include "datatype/kernels.hpp"

namespace hawser::rma {

enum class Action : std::uint8_t {
    combine,
    replace,
    keep,
    swap_if_equal,  // Of one element. Its operand is the new value, and then the one to compare with.
};

// Held around each update of memory that several processes update. It lives in shared memory, and
// its holder's death frees it.
class Guard {
public:
    void prepare();

    void lock() {
        if (const int code = pthread_mutex_trylock(&mutex_); code != 0) [[unlikely]]
            contend(code);
    }
    void unlock() { pthread_mutex_unlock(&mutex_); }

private:
    [[gnu::noinline]] void contend(int code);

    pthread_mutex_t mutex_;
};

struct Update {
    static constexpr datatype::Element plain_byte{datatype::TypeClass::byte, datatype::Number::uint8};

    // For one that came over the wire.
    bool sensible() const;

    std::size_t whole_elements(std::size_t bytes) const { return bytes - bytes % element.bytes(); }

    // Updates `bytes` of a host target's packed form, from `position`, under the guard if there is one.
    // `operand` and `before` are packed; `before` gets the old values, and may be null but for a swap.
    void apply(Guard* guard, const datatype::Buffer& target, std::size_t position, const std::byte* operand,
               std::byte* before, std::size_t bytes) const;
    // Updates all of the target's bytes, with buffers of any layout. An empty buffer is not used. `lock` is
    // let go during copies to and from a device.
    void apply(Lock& lock, Guard* guard, const datatype::Buffer& target, const datatype::Buffer& operand,
               const datatype::Buffer& result) const;

    Action action;
    datatype::Operator op;
    datatype::Element element = plain_byte;

private:
    void combine(const datatype::Buffer& target, std::size_t position, const std::byte* operand,
                 std::size_t bytes) const;
    [[gnu::noinline]] void apply_in_pieces(Lock& lock, Guard* guard, const datatype::Buffer& target,
                                           const datatype::Buffer& operand,
                                           const datatype::Buffer& result) const;
};

}  // namespace hawser::rma
