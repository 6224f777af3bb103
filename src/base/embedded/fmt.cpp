// The compiled part of {fmt}, for libhawser.so: distributions have it only as a shared library, which would
// show in the program's process. This file is not optimised, so every template that it uses keeps its symbol.
#include <fmt/format-inl.h>

// fmt's headers leave these two to its library.
FMT_BEGIN_NAMESPACE
namespace detail {
template thousands_sep_result<char> thousands_sep_impl<char>(locale_ref);
template char decimal_point_impl<char>(locale_ref);
}  // namespace detail
FMT_END_NAMESPACE
