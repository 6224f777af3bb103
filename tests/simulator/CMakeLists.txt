file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX /cores/)
add_library(simulator OBJECT ${sources})
target_link_libraries(simulator PUBLIC hawser_layers)
join_sources(simulator)

add_executable(simulate)
target_link_libraries(simulate simulator)

# test_simulator.py writes this file, as a copy of one of the library's layers with a bug planted in it,
# and builds the target. The linker then has no need of the original archive.
set(mutant ${CMAKE_CURRENT_BINARY_DIR}/mutant.cpp)
set_source_files_properties(${mutant} PROPERTIES GENERATED ON)
add_executable(simulate_mutant EXCLUDE_FROM_ALL ${mutant})
target_link_libraries(simulate_mutant simulator)

add_subdirectory(cores)
