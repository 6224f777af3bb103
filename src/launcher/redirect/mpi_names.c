#include "mpi_names.h"

#include "text.h"

// A star stands for anything. Programs have libraries of their own called libmpi_something.
static const char* const libraries[] = {
    // Everyone's, and MPICH's family
    "libmpi", "libmpi_abi", "libmpifort*", "libmpicxx*", "libmpich", "libmpich_*", "libmpichfort",
    "libmpichcxx*", "libmpichf90*", "libfmpich*",
    // Open MPI
    "libmpi_mpifh*", "libmpi_usempi*", "libmpi_cxx", "libmpi_f77", "libmpi_f90",
    // Intel MPI
    "libmpi_ilp64", "libmpi_mt", "libmpi_dbg*", "libmpigf", "libmpigc4",
    // Cray has one for each compiler
    "libmpi_cray", "libmpi_gnu*", "libmpi_intel", "libmpi_nvidia", "libmpi_amd", "libmpi_aocc",
    // IBM's and HPE's
    "libmpi_ibm*", "libmpi++"};

static const char* const symbol_prefixes[] = {"MPI_", "PMPI_", "MPIX_", "PMPIX_", "MPIR_", "MPII_", "MPID",
                                              "MPIO_", "OMPI_", "ompi_", "opal_", "I_MPI_",
                                              // Fortran and its modules
                                              "mpi_", "pmpi_", "mpix_", "pmpix_", "__mpi_", "__pmpi_",
                                              // C++
                                              "_ZN3MPI", "_ZNK3MPI", "_ZTVN3MPI", "_ZTIN3MPI", "_ZN4PMPI",
                                              "_ZNK4PMPI"};

static bool has_stem(const char* name, const char* stem) {
    for (; *stem; ++stem, ++name)
        if (*name != *stem) return *stem == '*';
    return after(name, ".so");
}

bool is_mpi_library(const char* name) {
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; ++i)
        if (has_stem(name, libraries[i])) return true;
    return false;
}

bool is_mpi_symbol(const char* name) {
    for (size_t i = 0; i < sizeof symbol_prefixes / sizeof *symbol_prefixes; ++i)
        if (after(name, symbol_prefixes[i])) return true;
    return false;
}
