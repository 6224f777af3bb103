file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(hawser_cli ${sources})
join_sources(hawser_cli)
set_target_properties(hawser_cli PROPERTIES OUTPUT_NAME hawser)
target_link_libraries(hawser_cli PRIVATE hawser_launcher PkgConfig::jsoncpp)

# What `hawser bench` and `hawser doctor --acceptance` run are ordinary MPI programs.
foreach(source bench/measure.c doctor/accept.c)
  get_filename_component(name ${source} NAME_WE)
  add_executable(hawser_${name} ${source})
  set_target_properties(hawser_${name} PROPERTIES
    OUTPUT_NAME hawser-${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
  target_link_libraries(hawser_${name} PRIVATE mpi_abi)
endforeach()
target_sources(hawser_measure PRIVATE bench/gpu_memory.c)
target_link_libraries(hawser_measure PRIVATE ${CMAKE_DL_LIBS})
