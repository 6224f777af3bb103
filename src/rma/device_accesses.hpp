// Writes and updates of a device's memory that frames ask for. A handler must not wait for a copy, so it only
// queues the access, with a copy of its operand. The progress loop does them one at a time, in the order that
// they came, which also makes each atomic.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "base/progress.hpp"
#include "datatype/datatype.hpp"
#include "datatype/staging.hpp"
#include "rma/wire.hpp"

namespace hawser::rma {

class DeviceAccesses final : private Task {
public:
    using Fetched = std::function<void(Payload before)>;

    explicit DeviceAccesses(Progress& progress) : progress_(progress) {}

    bool idle() const { return queue_.empty(); }

    // Like Buffer::write() and Update::apply(). `fetched`, if given, gets the old values once the new ones
    // are on the device.
    [[gnu::noinline]] void write(const datatype::Buffer& target, std::size_t position, Payload bytes);
    [[gnu::noinline]] void apply(const Update& update, const datatype::Buffer& target, std::size_t position,
                                 Payload operand, std::size_t bytes, Fetched fetched = {});

    // Runs `work` once the accesses so far are over, which is at once if there are none.
    template <typename Work>
    void after_all(Work work) {
        if (idle()) [[likely]]
            return work();
        add({.fetched = [work](Payload) { work(); }});
    }
    // Blocks until it is idle.
    void drain() { work_down_to(0); }

private:
    struct Access {
        std::size_t footprint() const { return sizeof(Access) + operand.size(); }
        bool only_writes() const { return update.action == Action::replace && !fetched; }

        Update update{Action::keep, {}};
        datatype::Buffer target{};
        std::size_t position = 0;
        std::size_t bytes = 0;
        std::vector<std::byte> operand{};
        Fetched fetched{};
        datatype::TypeRef layout = target.layout();
    };
    enum class Stage : std::uint8_t { waiting, reading, writing };

    bool run() override;
    bool working() const override { return true; }
    void add(Access access);
    bool extend_last(const datatype::Buffer& target, std::size_t position, Payload bytes);
    void work_down_to(std::size_t footprint);
    void take_step();
    void start_writing(const Access& access, Payload bytes);
    void finish_oldest();

    Progress& progress_;
    std::deque<Access> queue_;
    std::size_t footprint_ = 0;
    // These are the oldest access's.
    Stage stage_ = Stage::waiting;
    std::vector<std::byte> before_;
    std::vector<std::byte> after_;
    std::optional<datatype::StagedCopy> copy_;
};

}  // namespace hawser::rma
