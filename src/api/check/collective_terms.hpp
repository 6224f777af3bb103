// Which of a collective call's arguments count at this member, and what they say.
#pragma once

#include "api/check/work.hpp"

namespace hawser::api::checking {

// Also gives the work its regions. Throws a Failure if the arguments are not valid.
CollectiveNote::Terms collective_terms(const Arguments& arguments, const Signatures& signatures, Work& work);

}  // namespace hawser::api::checking
