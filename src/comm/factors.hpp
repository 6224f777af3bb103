#pragma once

#include <vector>

namespace hawser::comm {

// `count` factors of `product`, largest first, with the least gap between the largest and the
// smallest. Ties go to those whose small factors are largest. Both arguments are positive.
std::vector<int> balanced_factors(int product, int count);

}  // namespace hawser::comm
