#include "rma/device_accesses.hpp"

namespace hawser::rma {
namespace {

// Nothing else holds origins back, so beyond this much a handler does wait for the device.
constexpr std::size_t most_queued_bytes = 8 << 20;

}  // namespace

void DeviceAccesses::write(const datatype::Buffer& target, std::size_t position, Payload bytes) {
    apply({Action::replace, {}}, target, position, bytes, bytes.size());
}

void DeviceAccesses::apply(const Update& update, const datatype::Buffer& target, std::size_t position,
                           Payload operand, std::size_t bytes, Fetched fetched) {
    if (update.action == Action::replace && !fetched && extend_last(target, position, operand.first(bytes)))
        return;
    add({update, target, position, bytes, {operand.begin(), operand.end()}, std::move(fetched)});
}

// The frames of a long put become a few long copies.
bool DeviceAccesses::extend_last(const datatype::Buffer& target, std::size_t position, Payload bytes) {
    if (queue_.size() < 2) return false;  // The oldest may have begun.
    Access& last = queue_.back();
    const std::int64_t distance = last.target.distance_to(target);
    if (!last.only_writes() || last.target.layout() != target.layout() ||
        (target.layout() && distance != 0) || distance + position != last.position + last.bytes ||
        last.operand.size() != last.bytes || last.bytes + bytes.size() > memory::StagingBlock::capacity)
        return false;
    last.operand.insert(last.operand.end(), bytes.begin(), bytes.end());
    last.bytes += bytes.size();
    last.target.bytes = last.position + last.bytes;
    footprint_ += bytes.size();
    return true;
}

void DeviceAccesses::add(Access access) {
    footprint_ += queue_.emplace_back(std::move(access)).footprint();
    progress_.defer_polling(*this);
    work_down_to(most_queued_bytes);
}

void DeviceAccesses::work_down_to(std::size_t footprint) {
    while (footprint_ > footprint) {
        if (copy_) copy_->run();
        take_step();
    }
}

bool DeviceAccesses::run() {
    bool happened = false;
    for (; !idle(); happened = true) {
        if (copy_) happened |= copy_->advance();
        if (copy_ && !copy_->done()) {
            progress_.defer_polling(*this);
            break;
        }
        take_step();
    }
    return happened;
}

// Starts the oldest access's next copy, or finishes the access. Its last copy is over.
void DeviceAccesses::take_step() {
    const Access& access = queue_.front();
    copy_.reset();
    if (access.bytes == 0 || stage_ == Stage::writing) return finish_oldest();
    if (access.only_writes()) return start_writing(access, access.operand);
    if (stage_ == Stage::waiting) {
        stage_ = Stage::reading;
        after_.resize(access.bytes);
        copy_.emplace(access.target, datatype::Buffer(after_.data(), access.bytes), access.bytes,
                      access.position);
        return;
    }
    before_.resize(access.bytes);
    access.update.apply(nullptr, {after_.data(), access.bytes}, 0, access.operand.data(), before_.data(),
                        access.bytes);
    after_ == before_ ? finish_oldest() : start_writing(access, after_);
}

void DeviceAccesses::start_writing(const Access& access, Payload bytes) {
    stage_ = Stage::writing;
    copy_.emplace(datatype::Buffer(bytes.data(), access.bytes), access.target, access.bytes, 0,
                  access.position);
}

void DeviceAccesses::finish_oldest() {
    const Access access = std::move(queue_.front());
    queue_.pop_front();
    footprint_ -= access.footprint();
    stage_ = Stage::waiting;
    const std::vector<std::byte> before = std::exchange(before_, {});
    if (idle()) after_ = std::vector<std::byte>();
    if (access.fetched) access.fetched(before);
}

}  // namespace hawser::rma
