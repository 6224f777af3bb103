cmake_minimum_required(VERSION 3.25)
project(Hawser VERSION 0.1.0 LANGUAGES C CXX)

option(HAWSER_TESTS "Build the test programs" OFF)
option(HAWSER_WERROR "Treat warnings as errors" OFF)
option(HAWSER_USUAL_COMPILERS "Have the wrappers run gcc, g++ and gfortran, whatever built Hawser" OFF)
option(HAWSER_LTO "Optimise the library across files" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# In /usr/local, mpirun and mpi.h would hide those of the system's MPI.
if(CMAKE_INSTALL_PREFIX_INITIALIZED_TO_DEFAULT)
  set_property(CACHE CMAKE_INSTALL_PREFIX PROPERTY VALUE /opt/hawser)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build folder is itself a usable prefix.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_compile_options(-Wall -Wextra $<$<BOOL:${HAWSER_WERROR}>:-Werror>)

# Compiling the files of a part as one is several times quicker.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
function(join_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
  # GCC takes every included file for a header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

include(cmake/dependencies.cmake)

add_subdirectory(spec)
add_subdirectory(src)
add_subdirectory(bench)
add_subdirectory(packaging)
if(HAWSER_TESTS)
  add_subdirectory(tests)
endif()
