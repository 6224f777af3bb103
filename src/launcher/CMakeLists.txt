add_subdirectory(redirect)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
add_library(hawser_launcher STATIC ${sources} $<TARGET_OBJECTS:hawser_elf_file>)
target_link_libraries(hawser_launcher PUBLIC hawser_route PkgConfig::hwloc)
# libdw is loaded when it is wanted, so only its headers are used here.
pkg_check_modules(dw REQUIRED libdw)
target_include_directories(hawser_launcher SYSTEM PRIVATE ${dw_INCLUDE_DIRS})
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
