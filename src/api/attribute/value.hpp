// An attribute's value. C stores a pointer and Fortran an integer, which C is to see through a pointer.
// So an integer lives in a cell, known by its address, for as long as some attribute holds it.
#pragma once

#include "api/types.hpp"

namespace hawser::api {

// The cell lasts until the first AttributeValue that holds it, and all others, have gone.
HAWSER_EXPORT void* new_integer_cell(Count integer);
// What Fortran sees: a cell's integer, or else the pointer's own value.
HAWSER_EXPORT Count attribute_as_integer(const void* value);

class HAWSER_EXPORT AttributeValue {
public:
    AttributeValue(void* pointer);
    AttributeValue(const AttributeValue& other) : AttributeValue(other.pointer_) {}
    AttributeValue& operator=(AttributeValue other) noexcept;
    ~AttributeValue();

    operator void*() const { return pointer_; }

private:
    void* pointer_;
    bool is_cell_ = false;
};

}  // namespace hawser::api
