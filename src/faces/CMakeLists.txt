set(generated ${PROJECT_BINARY_DIR}/generated/faces)

# The shared sources include "abi.hpp", which is each face's own. Nothing here may bind a face's
# symbols to itself (-Bsymbolic): Open MPI's predefined objects can move into the program.
function(add_face target face)
  add_library(${target} SHARED ${generated}/${face}/entries.cpp by_hand.cpp ${ARGN})
  target_include_directories(${target} PRIVATE ${face} ..)
  target_compile_options(${target} PRIVATE -fvisibility=hidden -fno-plt -fopenmp-simd)
  # Arrays of some types cannot be converted in vectors, which clang would remark on.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-pass-failed>)
  target_link_libraries(${target} PRIVATE hawser_generated hawser)
  target_link_options(${target} PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  embed_cxx_runtime(${target})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endfunction()

function(add_link folder name target)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${target} ${folder}/${name} SYMBOLIC)
endfunction()

add_face(mpi_abi standard)
set_target_properties(mpi_abi PROPERTIES SOVERSION 1)
target_include_directories(mpi_abi INTERFACE ${PROJECT_BINARY_DIR}/include)

# The other faces stay off the linker's path, where they would hide the originals.
set(folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/hawser)
add_face(face_mpich mpich fortran_symbols.cpp mpich/symbols.cpp ${generated}/mpich/sentinels.c)
add_face(face_openmpi openmpi fortran_symbols.cpp openmpi/symbols.cpp openmpi/throw_from_c.cpp
         ${generated}/openmpi/objects.cpp ${generated}/openmpi/sentinels.c)
set_target_properties(face_mpich PROPERTIES SUFFIX .so.12)
set_target_properties(face_openmpi PROPERTIES SUFFIX .so.40)
set_target_properties(face_mpich face_openmpi PROPERTIES OUTPUT_NAME mpi LIBRARY_OUTPUT_DIRECTORY ${folder})
add_link(${folder} libmpich.so.12 libmpi.so.12)
add_link(${folder} libmpi.so.0 libmpi.so.12)

# What `-lmpi` finds under --abi.
add_link(${folder}/mpich libmpi.so ../libmpi.so.12)
add_link(${folder}/openmpi libmpi.so ../libmpi.so.40)

# `variables` name another compiler, the first of them that is set.
function(add_wrapper name language compiler usual_compiler variables)
  if(HAWSER_USUAL_COMPILERS)
    set(compiler ${usual_compiler})
  endif()
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/wrapper.sh.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} @ONLY)
endfunction()
foreach(part fortran_modules other_abis)
  configure_file(${part}.sh ${PROJECT_BINARY_DIR}/share/hawser/${part}.sh COPYONLY)
endforeach()

add_wrapper(mpicc C ${CMAKE_C_COMPILER} gcc "MPICC_CC OMPI_CC MPICH_CC I_MPI_CC")
add_wrapper(mpicxx C++ ${CMAKE_CXX_COMPILER} g++ "MPICXX_CXX OMPI_CXX MPICH_CXX I_MPI_CXX")
add_link(${CMAKE_RUNTIME_OUTPUT_DIRECTORY} mpic++ mpicxx)
# Meson tries every usual name and takes the highest version, so none may be left to another MPI.
if(NOT EXISTS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/mpiCC) # It is mpicc where letter case does not count.
  add_link(${CMAKE_RUNTIME_OUTPUT_DIRECTORY} mpiCC mpicxx)
endif()

add_library(array_lengths STATIC array_lengths.cpp)
target_include_directories(array_lengths PRIVATE ..)
target_compile_options(array_lengths PRIVATE -fvisibility=hidden)
target_link_libraries(array_lengths PUBLIC hawser_generated)
set_target_properties(array_lengths PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)

add_subdirectory(fortran)
add_subdirectory(cxx)
