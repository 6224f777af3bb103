# The other benchmarks are built by compare.py, once with each MPI.
add_executable(stress stress.c)
target_link_libraries(stress mpi_abi)
set_target_properties(stress PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
