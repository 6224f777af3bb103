// PMIx, which Open MPI's mpirun and `srun --mpi=pmix` speak, through the host's own libpmix.
#pragma once

#include <memory>

#include "job/foreign/pmi_client.hpp"

namespace hawser::job::foreign {

#if HAWSER_HAS_PMIX
Result<std::unique_ptr<PmiClient>> connect_pmix();
#else
inline Result<std::unique_ptr<PmiClient>> connect_pmix() {
    return Error{Fault::system, "this Hawser was built without PMIx"};
}
#endif

}  // namespace hawser::job::foreign
