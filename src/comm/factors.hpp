#pragma once

#include <vector>

namespace hawser::comm {

// `count` factors of `product`, largest first, with the least gap between the largest and the
// smallest. Of several such, the one whose larger factors are least. Both arguments are positive.
std::vector<int> balanced_factors(int product, int count);

}  // namespace hawser::comm
