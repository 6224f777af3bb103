// Describes a buffer's memory as regions of evenly spaced rows, which is what a device's copy engine takes.
#pragma once

#include "base/function_ref.hpp"
#include "datatype/datatype.hpp"
#include "memory/staging_block.hpp"

namespace hawser::datatype {

// For `bytes` of the buffer's packed form from `offset`, which is where the regions' packed offsets count
// from.
void for_each_region(const Buffer& buffer, std::size_t offset, std::size_t bytes,
                     FunctionRef<void(const memory::Region&)> visit);

}  // namespace hawser::datatype
