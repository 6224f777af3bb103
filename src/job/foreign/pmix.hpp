// PMIx, which Open MPI's mpirun and `srun --mpi=pmix` speak, through the host's own libpmix.
#pragma once

#include <memory>

#include "job/foreign/broker.hpp"

namespace hawser::job::foreign {

Result<std::unique_ptr<Broker>> connect_pmix();

}  // namespace hawser::job::foreign
