#include "rma/update.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <optional>

#include "base/cpu.hpp"
#include "datatype/datatype.hpp"

namespace hawser::rma {
namespace {

using datatype::Buffer;

// A guard is held for no more than this, so that a long update does not shut out short ones.
constexpr std::size_t longest_turn = 64 << 10;
constexpr int spins_before_sleeping = 200;

// Room for a piece of a buffer that is not plain. Each piece of a device's costs a call to its driver, so
// those are long.
class Staging {
public:
    explicit Staging(bool for_device)
        : long_(for_device ? std::make_unique_for_overwrite<std::byte[]>(longest_turn) : nullptr) {}

    std::byte* data() { return long_ ? long_.get() : short_.data(); }
    std::size_t size() const { return long_ ? longest_turn : short_.size(); }

private:
    std::unique_ptr<std::byte[]> long_;
    std::array<std::byte, 4096> short_;
};

}  // namespace

void Guard::prepare() {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mutex_, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

void Guard::contend(int code) {
    for (int spin = 0; code == EBUSY && spin < spins_before_sleeping; ++spin) {
        relax();
        code = pthread_mutex_trylock(&mutex_);
    }
    if (code == EBUSY) code = pthread_mutex_lock(&mutex_);
    if (code == EOWNERDEAD) pthread_mutex_consistent(&mutex_);
}

bool Update::sensible() const {
    if (action > Action::swap_if_equal || static_cast<std::size_t>(op) >= datatype::operator_count ||
        element.type_class > datatype::TypeClass::pair ||
        static_cast<std::size_t>(std::max(element.number, element.index)) >= datatype::number_count)
        return false;
    return action != Action::combine || find_kernel(op, element) != nullptr;
}

void Update::combine(const Buffer& target, std::size_t position, const std::byte* operand,
                     std::size_t bytes) const {
    const datatype::Kernel kernel = find_kernel(op, element);
    if (target.plain())
        return kernel(operand, host_address(target) + position, host_address(target) + position,
                      bytes / element.bytes());
    Staging staging(false);
    const std::size_t step = whole_elements(staging.size());
    for (std::size_t done = 0; done < bytes; done += step) {
        const std::size_t piece = std::min(step, bytes - done);
        target.read(position + done, staging.data(), piece);
        kernel(operand + done, staging.data(), staging.data(), piece / element.bytes());
        target.write(position + done, staging.data(), piece);
    }
}

void Update::apply(Guard* guard, const Buffer& target, std::size_t position, const std::byte* operand,
                   std::byte* before, std::size_t bytes) const {
    if (guard) guard->lock();
    if (before) target.read(position, before, bytes);
    if (action == Action::combine)
        combine(target, position, operand, bytes);
    else if (action == Action::replace ||
             (action == Action::swap_if_equal && before && std::memcmp(before, operand + bytes, bytes) == 0))
        target.write(position, operand, bytes);
    if (guard) guard->unlock();
}

void Update::apply(Lock& lock, Guard* guard, const Buffer& target, const Buffer& operand,
                   const Buffer& result) const {
    if (!operand.plain() || !result.plain() || target.bytes > longest_turn)
        return apply_in_pieces(lock, guard, target, operand, result);
    apply(guard, target, 0, host_address(operand), result.bytes != 0 ? host_address(result) : nullptr,
          target.bytes);
}

void Update::apply_in_pieces(Lock& lock, Guard* guard, const Buffer& target, const Buffer& operand,
                             const Buffer& result) const {
    const bool for_device = operand.on_device() || result.on_device();
    // Another thread may free a datatype while the lock is let go.
    const std::array<datatype::TypeRef, 3> held{target.layout(), operand.layout(), result.layout()};
    const auto copy = [&](auto&& work) {
        std::optional<Unlocked> pause;
        if (for_device) pause.emplace(lock);
        work();
    };
    Staging packed_operand(for_device);
    Staging packed_result(for_device);
    const auto packed = [](const Buffer& buffer, Staging& staging, std::size_t position) {
        return buffer.bytes == 0 ? nullptr
               : buffer.plain()  ? host_address(buffer) + position
                                 : staging.data();
    };
    const std::size_t step =
        whole_elements(operand.plain() && result.plain() ? longest_turn : packed_operand.size());
    for (std::size_t position = 0; position < target.bytes; position += step) {
        const std::size_t piece = std::min(step, target.bytes - position);
        std::byte* const given = packed(operand, packed_operand, position);
        std::byte* const before = packed(result, packed_result, position);
        if (given && !operand.plain()) copy([&] { operand.read(position, given, piece); });
        apply(guard, target, position, given, before, piece);
        if (before && !result.plain()) copy([&] { result.write(position, before, piece); });
    }
}

}  // namespace hawser::rma
