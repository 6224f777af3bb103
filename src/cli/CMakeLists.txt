file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(hawser_cli ${sources})
join_sources(hawser_cli)
set_target_properties(hawser_cli PROPERTIES OUTPUT_NAME hawser)
target_link_libraries(hawser_cli PRIVATE hawser_launcher PkgConfig::jsoncpp)

# What `hawser bench` runs is an ordinary MPI program.
add_executable(hawser_measure bench/measure.c)
set_target_properties(hawser_measure PROPERTIES
  OUTPUT_NAME hawser-measure RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
target_link_libraries(hawser_measure PRIVATE mpi_abi)
