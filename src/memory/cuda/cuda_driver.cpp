// Streams, events and contexts are never given back: the program may have destroyed their context, or reset
// its device, and a handle of that context cannot even be asked whether it is still good.
#include "memory/cuda/cuda_driver.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <bit>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "memory/cuda/stream_queue.hpp"

namespace hawser::memory::cuda {
namespace {

// What the driver knows of an address. All stays 0 for one that it does not know.
struct Allocation {
    bool on_device() const { return type == MemoryType::device || managed != 0; }

    MemoryType type{};
    unsigned managed = 0;
    unsigned synchronous = 0;
    int device = 0;
    Context context = nullptr;  // None for memory from a pool or a virtual mapping.
    Pointer start = 0;
    std::size_t bytes = 0;
    unsigned long long id = 0;
};

class CudaDriver final : public Driver {
public:
    explicit CudaDriver(void* library) {
#define ROW(name, symbol, ...)                                                    \
    calls_.name = reinterpret_cast<decltype(Api::name)>(dlsym(library, #symbol)); \
    if (!calls_.name) lacking_ = #symbol;
        HAWSER_CUDA_FUNCTIONS(ROW)
#undef ROW
    }

    bool usable() const override { return lacking_ == nullptr; }

    Kind kind_of(const void* address) override {
        const Allocation allocation = look_up(address);
        if (!allocation.on_device()) return Kind::host;
        if (lacking_)
            fail_copy(fmt::format(
                "a buffer is on a GPU, and the driver lacks {}; it must be for CUDA 12.0 or later",
                lacking_));
        // Without this, cudaMemcpy may return while it is still writing what the program is about to send.
        if (allocation.context && allocation.synchronous == 0) {
            const unsigned wanted = 1;
            calls_.set_attribute(&wanted, Attribute::sync_memops, pointer_to(address));
        }
        return Kind::device;
    }

    std::optional<Location> locate(const void* address, Direction direction) override {
        const Allocation allocation = look_up(address);
        if (!allocation.on_device()) return std::nullopt;
        const Pointer end = allocation.start + allocation.bytes;
        return Location{&queue_for(allocation, direction),
                        end > pointer_to(address) ? end - pointer_to(address) : SIZE_MAX};
    }

    // Pools, virtual mappings and managed memory have no such handles.
    std::optional<Export> export_memory(const void* address) override {
        const Allocation allocation = look_up(address);
        if (!allocation.on_device() || allocation.id == 0 || !allocation.context || allocation.managed != 0)
            return std::nullopt;
        const Current current(calls_, allocation.context);
        IpcHandle handle{};
        if (calls_.make_handle(&handle, allocation.start) != Status::success) return std::nullopt;
        return Export{std::bit_cast<decltype(Export::handle)>(handle), allocation.id, allocation.start,
                      allocation.bytes, pointer_to(address) - allocation.start};
    }

private:
    // Asking fails before the program has initialised the driver, when no memory is a device's yet. Should it
    // fail for one of the later attributes, the first four still tell a device's memory from the host's.
    Allocation look_up(const void* address) const {
        using enum Attribute;
        Allocation found;
        std::array asked{memory_type, is_managed,  device_ordinal, context,
                         sync_memops, range_start, range_size,     buffer_id};
        std::array<void*, asked.size()> answers{&found.type,    &found.managed,     &found.device,
                                                &found.context, &found.synchronous, &found.start,
                                                &found.bytes,   &found.id};
        if (!calls_.attributes) return found;
        for (const unsigned count : {unsigned{asked.size()}, 4U}) {
            if (calls_.attributes(count, asked.data(), answers.data(), pointer_to(address)) ==
                Status::success)
                break;
            found = {};
        }
        return found;
    }

    // A context goes by its id, since its handle may come again for another after a reset.
    Queue& queue_for(const Allocation& allocation, Direction direction) {
        const std::lock_guard hold(mutex_);
        const Context context = allocation.context ? allocation.context : primary_context(allocation.device);
        unsigned long long id = 0;
        calls_.check(calls_.context_id(context, &id), "identify a buffer's context");
        const auto [entry, is_new] = queues_.try_emplace({id, direction}, calls_, context);
        if (is_new) ++calls_.contexts_seen;
        return entry->second;
    }

    // It is retained again once a reset has left it without an id.
    Context primary_context(int ordinal) {
        Context& context = primary_contexts_[ordinal];
        unsigned long long id = 0;
        if (context && calls_.context_id(context, &id) == Status::success) return context;
        int device = 0;
        calls_.check(calls_.device(&device, ordinal), "find a buffer's device");
        calls_.check(calls_.retain_primary_context(&context, device), "open a device's primary context");
        return context;
    }

    Calls calls_;
    const char* lacking_ = nullptr;
    std::mutex mutex_;
    std::map<std::pair<unsigned long long, Direction>, StreamQueue> queues_;
    std::map<int, Context> primary_contexts_;
};

}  // namespace

Driver* loaded_driver() {
    void* const library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    if (!library) return nullptr;
    // Never destroyed, since programs call MPI from exit handlers.
    static CudaDriver* const driver = std::make_unique<CudaDriver>(library).release();
    return driver;
}

}  // namespace hawser::memory::cuda
