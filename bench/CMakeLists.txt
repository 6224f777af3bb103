# The other benchmarks are built by compare.py, once with each MPI.
foreach(program floor idle scale stress)
  add_executable(${program} ${program}.c)
  if(NOT program STREQUAL floor)
    target_link_libraries(${program} mpi_abi)
  endif()
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
endforeach()
