// The arguments that a type was made from, as MPI_Type_get_contents gives them back.
#pragma once

#include <cstddef>
#include <vector>

#include "api/datatype/type_object.hpp"

namespace hawser::api {

// Walking or freeing a type recurses once for each constructor beneath it.
inline constexpr int deepest_nesting = 2048;

// Arguments are recorded in the order of the standard's tables. A large-count constructor's counts
// and displacements all become large counts.
class Recipe : public Counted {
public:
    Recipe(int made_by, Width width) : combiner(made_by), width_(width) {}

    void add_count(Count count);
    void add_address(Count address);
    void add_type(const TypeObject& type);

    const int combiner;
    int depth = 1;
    std::vector<int> integers;
    std::vector<Count> addresses;
    std::vector<Count> large_counts;
    std::vector<Ref<const TypeObject>> types;

private:
    Width width_;
};

}  // namespace hawser::api
