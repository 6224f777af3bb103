// What an MPI_Datatype stands for, and the checks on a message's buffer.
#pragma once

#include <cstdint>
#include <string>

#include "api/attribute/attributes.hpp"
#include "api/core/call.hpp"
#include "datatype/datatype.hpp"
#include "datatype/overruns.hpp"

namespace hawser::api {

class Recipe;

// The types that are built on it hold references, so it may outlive its handle.
class TypeObject : public Counted {
public:
    // The recipe is null for a named type.
    TypeObject(datatype::TypeRef type, Ref<const Recipe> recipe);
    ~TypeObject() override;

    const datatype::Datatype& type() const { return *type_; }
    const Recipe* recipe() const { return recipe_.get(); }

    // A user operation is given the handle, so MPI_Type_free takes effect once the last is done with it.
    void lend_handle() { ++borrowers_; }
    void return_handle();
    void free_handle();
    bool freed() const { return freed_; }

    DatatypeHandle handle;
    bool committed = false;
    bool predefined = false;  // Named, or one that the library makes on demand. It cannot be freed.
    std::string name;
    Attributes attributes;

private:
    void remove_unused_handle();

    datatype::TypeRef type_;
    Ref<const Recipe> recipe_;
    std::size_t borrowers_ = 0;
    bool freed_ = false;
};

// Keeps a type's handle valid for a function of the program's, though the program may free it meanwhile.
struct LentType {
    explicit LentType(TypeObject& lent) : object(&lent) { lent.lend_handle(); }
    LentType(LentType&&) = delete;
    ~LentType() { object->return_handle(); }

    const Ref<TypeObject> object;
};

// Makes an object and gives it a handle.
TypeObject& publish_type(datatype::TypeRef type, Ref<const Recipe> recipe);

// What the procedure calls its three arguments.
struct BufferNames {
    const char* buffer = "buf";
    const char* count = "count";
    const char* type = "datatype";
};

namespace detail {

[[noreturn, gnu::cold]] void fail_uncommitted(const char* argument);
[[noreturn, gnu::cold]] void fail_on_count(Count count, const datatype::Datatype& type, const char* argument);
[[gnu::cold]] void check_special_address(const void* buffer, Count count, const datatype::Datatype& type,
                                         const char* argument);

}  // namespace detail

inline const datatype::Datatype& committed_type(DatatypeHandle handle, const char* argument) {
    const TypeObject& object = Call::object(handle, argument);
    if (!object.committed) [[unlikely]]
        detail::fail_uncommitted(argument);
    return object.type();
}

// Refuses a count that is negative, or whose elements no address space could hold.
inline void check_count(Count count, const datatype::Datatype& type, const char* argument) {
    if (static_cast<std::uint64_t>(count) > static_cast<std::uint64_t>(type.max_count())) [[unlikely]]
        detail::fail_on_count(count, type, argument);
}

// Refuses MPI_IN_PLACE, so a procedure that allows it looks first. Work that outlives the call must
// retain the result's `layout`, if it has one. A buffer whose peer is MPI_PROC_NULL is not `accessed`, and
// may lie anywhere.
[[gnu::always_inline]] inline datatype::Buffer message_buffer(const void* buffer, Count count,
                                                              DatatypeHandle type,
                                                              const BufferNames& names = {},
                                                              bool accessed = true) {
    // Programs written for MPICH give an empty message no type.
    if (count == 0 && type == MPI_DATATYPE_NULL) [[unlikely]]
        return {};
    const datatype::Datatype& layout = committed_type(type, names.type);
    check_count(count, layout, names.count);
    if (buffer == MPI_BOTTOM || buffer == MPI_IN_PLACE) [[unlikely]]
        detail::check_special_address(buffer, count, layout, names.buffer);
    if (accessed) datatype::check_for_overrun(buffer, count, layout, names.buffer);
    return accessed ? layout.program_buffer(buffer, count) : layout.buffer(buffer, count);
}

// The buffer of a message to or from `rank`.
[[gnu::always_inline]] inline datatype::Buffer peer_buffer(int rank, const void* buffer, Count count,
                                                           DatatypeHandle type,
                                                           const BufferNames& names = {}) {
    return message_buffer(buffer, count, type, names, rank != MPI_PROC_NULL);
}

}  // namespace hawser::api
