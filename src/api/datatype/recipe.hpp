// The arguments that a type was made from, as MPI_Type_get_contents gives them back.
#pragma once

#include <vector>

#include "api/datatype/type_object.hpp"
#include "api/language/tolerances.hpp"
#include "datatype/builder.hpp"

namespace hawser::api {

// Walking or freeing a type recurses once for each constructor beneath it.
inline constexpr int deepest_nesting = 2048;

// Arguments are recorded in the order of the standard's tables. A large-count constructor's counts
// and displacements all become large counts.
class Recipe : public Counted {
public:
    Recipe(int made_by, Width width) : combiner(made_by), width_(width) {}
    ~Recipe() override;

    void add_count(Count count);
    void add_address(Count address);
    void add_type(TypeObject& type);

    const int combiner;
    int depth = 1;
    std::vector<int> integers;
    std::vector<Count> addresses;
    std::vector<Count> large_counts;
    std::vector<Ref<TypeObject>> types;
    std::vector<datatype::Slice> slices;  // Of a subarray or darray, to make it again from other elements.

private:
    Width width_;
    // Whether the handles of `types` stay valid for as long as this does, even if the program frees them.
    bool borrows_handles_ = would_tolerate(tolerance::freed_component_type);
};

// Whether a constructor's displacements are in extents of its old type, as opposed to bytes.
bool counts_in_elements(int combiner);

// A new handle to an equivalent type, unless it is predefined.
DatatypeHandle handle_for_program(const TypeObject& object);

}  // namespace hawser::api
