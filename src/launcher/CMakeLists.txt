# Loaded into every process of a job, so it does without libc. See faces/redirect/redirect.c.
add_library(hawser_redirect MODULE ../faces/redirect/redirect.c)
target_compile_options(hawser_redirect PRIVATE -ffreestanding -fno-stack-protector -fno-sanitize=all -fno-lto)
target_link_options(hawser_redirect PRIVATE -nostdlib -fno-sanitize=all -Wl,--no-undefined)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
add_library(hawser_launcher STATIC ${sources})
target_link_libraries(hawser_launcher PUBLIC hawser_route PkgConfig::hwloc)
add_executable(mpirun main.cpp)
target_link_libraries(mpirun PRIVATE hawser_launcher)
foreach(target hawser_launcher hawser_redirect)
  target_compile_definitions(${target} PRIVATE HAWSER_REDIRECT_FILE="$<TARGET_FILE_NAME:hawser_redirect>")
endforeach()
add_dependencies(mpirun hawser_redirect)
foreach(alias mpiexec mpirun_rsh)
  add_custom_command(TARGET mpirun POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink mpirun $<TARGET_FILE_DIR:mpirun>/${alias})
endforeach()
