# The layers that a collective on one host runs through, compiled so that each load and store calls hooks.cpp.
# That is ThreadSanitizer's instrumentation, without its runtime. test_cores.py builds the target.
set(src ${PROJECT_SOURCE_DIR}/src)
add_library(instrumented_layers OBJECT EXCLUDE_FROM_ALL)
foreach(part base/*.cpp job/locality.cpp job/cores.cpp job/rank_layout.cpp host/*.cpp transport/shm/*.cpp
        route/router.cpp p2p/*.cpp coll/*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${src}/${part})
  list(FILTER sources EXCLUDE REGEX "/base/(embedded/|copy.cpp)")
  string(REGEX REPLACE "/.*" "" layer ${part})
  target_sources(instrumented_layers PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${layer})
endforeach()
join_sources(instrumented_layers)
set_target_properties(instrumented_layers PROPERTIES UNITY_BUILD_MODE GROUP EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(instrumented_layers PUBLIC hawser_datatype)
target_compile_options(instrumented_layers PRIVATE -O2 -U_FORTIFY_SOURCE -fsanitize=thread -Wno-tsan
  --param=tsan-instrument-func-entry-exit=0 -include ${CMAKE_CURRENT_SOURCE_DIR}/prefetches.hpp)

# The instrumented copy of an inline function is the one that is kept, since it comes first.
add_library(modelled_cores OBJECT EXCLUDE_FROM_ALL hooks.cpp machine.cpp main.cpp)
target_link_libraries(modelled_cores PUBLIC hawser_datatype)
target_compile_options(modelled_cores PRIVATE -O2)
add_executable(simulate_cores EXCLUDE_FROM_ALL)
target_link_libraries(simulate_cores instrumented_layers modelled_cores)
target_link_options(simulate_cores PRIVATE -Wl,--wrap=memcpy,--wrap=mmap,--wrap=munmap,--wrap=pthread_mutex_lock)
