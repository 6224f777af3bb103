set(generated ${PROJECT_BINARY_DIR}/generated/fortran)

# Compiled once for all faces. Linking drops the functions to which a face gives no name.
add_library(fortran_shared OBJECT ${generated}/entries.cpp adapters.cpp by_hand.cpp callbacks.cpp
            predefined.cpp sections.cpp)
target_include_directories(fortran_shared PUBLIC ../..)
target_compile_options(fortran_shared PUBLIC -fvisibility=hidden -fno-plt -ffunction-sections -fdata-sections)
target_link_libraries(fortran_shared PUBLIC hawser_generated)
# There are 1,500 entries, and each only makes calls.
set_source_files_properties(${generated}/entries.cpp PROPERTIES COMPILE_OPTIONS "-O1;-fno-exceptions")
set_target_properties(fortran_shared PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)

function(compile_modules object source module_folder)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${HAWSER_GFORTRAN} -O1 -fPIC -J${module_folder} -c ${source} -o ${object}
    DEPENDS ${source}
    COMMENT "Compiling the Fortran modules for ${object}"
    VERBATIM)
endfunction()

# Nothing here may bind a library's symbols to itself: the sentinels move into the program.
function(add_fortran target face c_library modules module_folder)
  set(own ${generated}/${face})
  add_library(${target} SHARED face.cpp ${own}/data.c)
  set_source_files_properties(${own}/data.c PROPERTIES COMPILE_OPTIONS "-fvisibility=default;-fno-sanitize=all")
  target_include_directories(${target} PRIVATE ../${face})
  target_link_libraries(${target} PRIVATE fortran_shared array_lengths ${c_library} hawser)
  target_link_options(${target} PRIVATE -Wl,--version-script=${own}/exports.map)
  embed_cxx_runtime(${target})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${own}/exports.map INTERPROCEDURAL_OPTIMIZATION OFF)
  if(HAWSER_HAS_FORTRAN)
    compile_modules(modules_${face}.o ${modules} ${module_folder})
    target_sources(${target} PRIVATE modules_${face}.o)
  endif()
endfunction()

# These two libraries hold what programs import from the originals' modules.
add_fortran(fortran_mpich mpich face_mpich ${generated}/mpich/modules.f90 ${generated}/mpich)
add_fortran(fortran_openmpi openmpi face_openmpi ${generated}/openmpi/modules.f90 ${generated}/openmpi)
set_target_properties(fortran_mpich PROPERTIES OUTPUT_NAME mpifort SUFFIX .so.12)
set_target_properties(fortran_openmpi PROPERTIES OUTPUT_NAME mpi_mpifh SUFFIX .so.40)
set_target_properties(fortran_mpich fortran_openmpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
add_link(${folder}/mpich libmpifort.so ../libmpifort.so.12)
add_link(${folder}/openmpi libmpi_mpifh.so ../libmpi_mpifh.so.40)
add_link(${folder} libmpichfort.so.12 libmpifort.so.12)
add_link(${folder} libmpifort.so.0 libmpifort.so.12)
add_link(${folder} libmpi_usempif08.so.40 libmpi_mpifh.so.40)
add_link(${folder} libmpi_usempi_ignore_tkr.so.40 libmpi_mpifh.so.40)

set(sources ${PROJECT_BINARY_DIR}/share/hawser/fortran)
add_fortran(hawser_fortran standard mpi_abi ${sources}/standard.f90 ${PROJECT_BINARY_DIR}/include)
set_target_properties(hawser_fortran PROPERTIES SOVERSION 1)

# mpifort builds the modules for any other compiler when that is first used.
set(module_maker none)
set(compiler gfortran)
if(HAWSER_HAS_FORTRAN)
  set(compiler ${HAWSER_GFORTRAN})
  execute_process(COMMAND ${compiler} -dumpfullversion OUTPUT_VARIABLE module_maker OUTPUT_STRIP_TRAILING_WHITESPACE)
  # An archive, so that a program built with it also runs on the original.
  foreach(face mpich openmpi)
    compile_modules(own_modules_${face}.o ${sources}/${face}.f90 ${PROJECT_BINARY_DIR}/include/hawser/${face})
    add_library(modules_${face} STATIC own_modules_${face}.o)
    set_target_properties(modules_${face} PROPERTIES OUTPUT_NAME hawser_modules LINKER_LANGUAGE C
                          ARCHIVE_OUTPUT_DIRECTORY ${folder}/${face} INTERPROCEDURAL_OPTIMIZATION OFF)
  endforeach()
endif()
add_wrapper(mpifort Fortran ${compiler} gfortran
            "MPIFORT_FC OMPI_FC OMPI_F77 MPICH_FC MPICH_F90 MPICH_F77 I_MPI_FC I_MPI_F90 I_MPI_F77")
add_link(${CMAKE_RUNTIME_OUTPUT_DIRECTORY} mpif90 mpifort)
add_link(${CMAKE_RUNTIME_OUTPUT_DIRECTORY} mpif77 mpifort)
