# All of it goes into build/tests, so that the build folder can be taken to a machine with a GPU.
file(GLOB sources CONFIGURE_DEPENDS stand_in/*.cpp)
add_library(stand_in_driver SHARED ${sources})
join_sources(stand_in_driver)
target_include_directories(stand_in_driver PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_link_options(stand_in_driver PRIVATE -Wl,-Bsymbolic)
set_target_properties(stand_in_driver PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand-in)

add_custom_command(
  OUTPUT wrappers.c
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/wrap_calls.py ${PROJECT_BINARY_DIR}/include/mpi.h wrappers.c
  DEPENDS wrap_calls.py ${PROJECT_BINARY_DIR}/include/mpi.h
  VERBATIM)
add_library(relocate SHARED relocate.c gpu.c wrappers.c)
set_source_files_properties(wrappers.c PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(relocate mpi_abi ${CMAKE_DL_LIBS})
set_target_properties(relocate PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

file(GLOB sources CONFIGURE_DEPENDS suite/*.c)
add_executable(gpu_suite ${sources} gpu.c ../mpi/harness.c)
target_include_directories(gpu_suite PRIVATE ../mpi)
target_link_libraries(gpu_suite mpi_abi Threads::Threads ${CMAKE_DL_LIBS})
