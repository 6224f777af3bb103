#include "api/attribute/value.hpp"

#include <bit>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "api/core/lasting.hpp"

namespace hawser::api {
namespace {

static_assert(std::endian::native == std::endian::little, "C reads MPI_ATTR_PUT's cell as an int");

struct Cell {
    Count integer;
    int holders;
};

// Has a mutex of its own, since callbacks use it outside the runtime's lock.
struct Cells {
    std::mutex mutex;
    std::unordered_map<const void*, std::unique_ptr<Cell>> by_address;
};

}  // namespace

void* new_integer_cell(Count integer) {
    Cells& cells = lasting<Cells>();
    auto cell = std::make_unique<Cell>(Cell{integer, 0});
    void* const address = &cell->integer;
    const std::lock_guard guard(cells.mutex);
    cells.by_address.emplace(address, std::move(cell));
    return address;
}

Count attribute_as_integer(const void* value) {
    Cells& cells = lasting<Cells>();
    const std::lock_guard guard(cells.mutex);
    return cells.by_address.contains(value) ? *static_cast<const Count*>(value)
                                            : reinterpret_cast<Count>(value);
}

AttributeValue::AttributeValue(void* pointer) : pointer_(pointer) {
    Cells& cells = lasting<Cells>();
    const std::lock_guard guard(cells.mutex);
    const auto found = cells.by_address.find(pointer);
    is_cell_ = found != cells.by_address.end();
    if (is_cell_) ++found->second->holders;
}

AttributeValue& AttributeValue::operator=(AttributeValue other) noexcept {
    std::swap(pointer_, other.pointer_);
    std::swap(is_cell_, other.is_cell_);
    return *this;
}

AttributeValue::~AttributeValue() {
    if (!is_cell_) return;
    Cells& cells = lasting<Cells>();
    const std::lock_guard guard(cells.mutex);
    const auto found = cells.by_address.find(pointer_);
    if (--found->second->holders == 0) cells.by_address.erase(found);
}

}  // namespace hawser::api
