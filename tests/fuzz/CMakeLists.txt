# targets/NAME.cpp becomes fuzz_NAME. Only the fuzz preset can link them, but the linter needs their flags.
add_library(fuzz_entry OBJECT EXCLUDE_FROM_ALL entry.cpp)
target_include_directories(fuzz_entry PUBLIC . ../unit)
target_link_libraries(fuzz_entry PUBLIC hawser_launcher hawser_rma)
target_link_options(fuzz_entry PUBLIC -fsanitize=fuzzer)

add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS targets/*.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(fuzz_${name} fuzz_entry)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
