#include "api/check/buffers.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "api/datatype/recipe.hpp"
#include "base/stack_trace.hpp"

namespace hawser::api::checking {
namespace {

using datatype::Number;
using datatype::TypeClass;
using symbols::Scalar;

bool is_on_own_stack(std::uintptr_t address) {
    static thread_local const auto stack = [] {
        void* low = nullptr;
        std::size_t bytes = 0;
        if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
            pthread_attr_getstack(&attributes, &low, &bytes);
            pthread_attr_destroy(&attributes);
        }
        return std::pair(reinterpret_cast<std::uintptr_t>(low), bytes);
    }();
    return address - stack.first < stack.second;
}

bool is_unmapped(std::uintptr_t address) {
    unsigned char resident = 0;
    const auto page = static_cast<std::uintptr_t>(getpagesize());
    return mincore(reinterpret_cast<void*>(address / page * page), 1, &resident) != 0 && errno == ENOMEM;
}

// A type with displacements in bytes may have been built from the addresses of several variables.
bool may_join_variables(const TypeObject& type, int& types_left) {
    const Recipe* recipe = type.recipe();
    if (!recipe) return false;
    if (--types_left < 0) return true;
    for (const int combiner : {MPI_COMBINER_STRUCT, MPI_COMBINER_HINDEXED, MPI_COMBINER_HINDEXED_BLOCK,
                               MPI_COMBINER_HVECTOR, MPI_COMBINER_RESIZED})
        if (recipe->combiner == combiner) return true;
    for (const Ref<TypeObject>& part : recipe->types)
        if (may_join_variables(*part, types_left)) return true;
    return false;
}

// How far the region reaches beyond the object that its first byte is in, if it is meant to lie within that.
std::optional<std::string> overrun_of(const Region& region, const Span& object, std::string_view owner) {
    const datatype::Datatype& type = region.type->type();
    const auto fits = [&](const Span& span) { return span.low >= object.low && span.high <= object.high; };
    const Span span = span_of(type, region.origin(), region.count);
    if (fits(span)) return std::nullopt;
    if (int most_types = 64;
        may_join_variables(*region.type, most_types) &&
        (!fits(span_of(type, region.origin(), 1)) || std::abs(type.extent()) > object.bytes()))
        return std::nullopt;
    if (span.low < object.low)
        return fmt::format("{} begins {} bytes before {}", region.name, object.low - span.low, owner);
    return fmt::format("{} needs {} bytes, but {} has room for {}", region.name, span.bytes(), owner,
                       object.high - span.low);
}

// Characters and bytes may stand for anything, and so may whatever is not a number.
bool suits(const BasicType& type, const Scalar& scalar) {
    const std::size_t bytes = datatype::bytes_of(type.number);
    if (bytes == 1 || type.type_class < TypeClass::integer) return true;
    const bool is_unsigned =
        type.number == Number::uint16 || type.number == Number::uint32 || type.number == Number::uint64;
    const Scalar::Kind kind = type.type_class != TypeClass::integer ? Scalar::Kind::real
                              : is_unsigned                         ? Scalar::Kind::unsigned_integer
                                                                    : Scalar::Kind::signed_integer;
    return scalar.kind == kind && scalar.bytes == bytes && scalar.offset == 0;
}

// Visits the addresses of the region's first basic elements.
void for_first_elements(const Region& region, const Signature& signature,
                        FunctionRef<void(std::int64_t, const BasicType&)> visit) {
    int visits_left = 32;
    auto stretch = signature.stretches.begin();
    std::int64_t used = 0;  // Elements of the stretch.
    for_each_block(region.type->type(), region.origin(), region.count, [&](const Span& block) {
        for (std::int64_t address = block.low; address < block.high;) {
            if (stretch == signature.stretches.end() || visits_left-- == 0) return false;
            visit(address, stretch->type);
            address += static_cast<std::int64_t>(stretch->type.element().bytes());
            if (++used < stretch->count) continue;
            ++stretch;
            used = 0;
        }
        return true;
    });
}

}  // namespace

bool Buffers::check(const Caller& caller, const Region& region) {
    if (region.type->freed())
        reporter_.report(FindingId::nonstandard_call, "a datatype is used after MPI_Type_free",
                         {reporter_.party(caller)});
    std::uint64_t& largest = caller.site->largest_buffer;
    if (region.buffer.memory() != datatype::MemoryKind::host ||
        (region.buffer.bytes <= largest + largest / 8 && !budget_.allows(*caller.site)))
        return true;
    largest = std::max(largest, region.buffer.bytes);
    std::optional<Objection> objection;
    budget_.spend([&] { objection = examine(region); });
    if (!objection) return true;
    const std::string use =
        fmt::format("{} {}", region.written ? "writes" : "reads", signatures_.of(region).describe());
    reporter_.report(objection->id, std::move(objection->what), {reporter_.party(caller, use)});
    return objection->id == FindingId::buffer_type;
}

std::optional<Buffers::Objection> Buffers::examine(const Region& region) {
    const auto first = static_cast<std::uintptr_t>(span_of(region.type->type(), region.origin(), 1).low);
    const bool on_stack = is_on_own_stack(first);
    if (!on_stack && is_unmapped(first))
        return Objection{FindingId::dead_buffer,
                         fmt::format("{} points to no memory of the process", region.name)};
    if (const auto block = on_stack ? std::nullopt : heap_.block_at(first)) {
        if (block->freed)
            return Objection{FindingId::dead_buffer,
                             fmt::format("{} is memory that has been freed", region.name)};
        const auto start = static_cast<std::int64_t>(block->start);
        auto overrun =
            overrun_of(region, {start, start + static_cast<std::int64_t>(block->bytes)}, "its heap block");
        return overrun ? std::optional(Objection{FindingId::buffer_overrun, std::move(*overrun)})
                       : std::nullopt;
    }
    std::optional<Objection> objection;
    for (const symbols::Variable& variable :
         on_stack ? variables_.on_stack(first) : variables_.in_static_data(first)) {
        auto against = examine(region, variable);
        if (!against) return std::nullopt;
        if (!objection) objection = std::move(against);
    }
    return objection;
}

std::optional<Buffers::Objection> Buffers::examine(const Region& region,
                                                   const symbols::Variable& variable) const {
    const auto start = static_cast<std::int64_t>(variable.address);
    const Span object{start, start + static_cast<std::int64_t>(variable.bytes)};
    const std::string owner = fmt::format("the variable `{}`", variable.name);
    if (auto overrun = overrun_of(region, object, owner))
        return Objection{FindingId::buffer_overrun, std::move(*overrun)};
    std::optional<Objection> objection;
    for_first_elements(region, signatures_.of(region), [&](std::int64_t address, const BasicType& type) {
        if (objection || address < object.low || address >= object.high) return;
        if (const auto scalar = variable.scalar_at(address - start); scalar && !suits(type, *scalar))
            objection = {FindingId::buffer_type,
                         fmt::format("{} has {} at byte {} of {}, which holds {}`{}` there", region.name,
                                     type.name(), address - start, owner,
                                     scalar->offset == 0 ? "" : "the middle of a ", scalar->type)};
    });
    return objection;
}

bool Buffers::is_freed(const void* memory) const {
    const auto address = reinterpret_cast<std::uintptr_t>(memory);
    if (is_on_own_stack(address)) return false;
    if (is_unmapped(address)) return true;
    const auto block = heap_.block_at(address);
    return block && block->freed;
}

bool Buffers::function_has_returned(const void* variable) {
    const auto address = reinterpret_cast<std::uintptr_t>(variable);
    if (!is_on_own_stack(address)) return false;
    std::uintptr_t programs_lowest = 0;
    walk_stack([&](const StackFrame& frame) {
        if (!symbols::is_part_of_mpi(LoadedAddress(frame.code).file())) programs_lowest = frame.stack_pointer;
        return programs_lowest == 0;
    });
    return is_on_own_stack(programs_lowest) && address < programs_lowest;
}

}  // namespace hawser::api::checking
