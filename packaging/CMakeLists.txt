# Completes the build folder as a prefix. Installing copies it, so what is installed is what was tested.
set(prefix ${PROJECT_BINARY_DIR})
set(share ${prefix}/share)

function(add_pkg_config abi language compile_flags libraries name)
  set(headers include)
  set(run_paths [[-Wl,-rpath,${prefix}/lib]])
  set(links_from lib)
  if(NOT abi STREQUAL standard)
    set(headers include/hawser/${abi})
    string(APPEND run_paths [[ -Wl,-rpath,${prefix}/lib/hawser]])
    set(links_from lib/hawser/${abi})
  endif()
  configure_file(hawser.pc.in ${prefix}/lib/pkgconfig/${name}.pc @ONLY)
  foreach(alias ${ARGN})
    add_link(${prefix}/lib/pkgconfig ${alias}.pc ${name}.pc)
  endforeach()
endfunction()

# Meson asks for Open MPI's names before it tries a wrapper.
add_pkg_config(standard "C and C++" "" -lmpi_abi hawser mpi mpi-c mpi-cxx ompi-c ompi-cxx)
add_pkg_config(mpich "C and C++" "" -lmpi hawser-mpich)
add_pkg_config(openmpi "C and C++" "" -lmpi hawser-openmpi)
if(HAWSER_HAS_FORTRAN)
  set(flag " -fallow-argument-mismatch")
  add_pkg_config(standard Fortran ${flag} "-lhawser_fortran -lmpi_abi" hawser-fort mpi-fort ompi-fort)
  add_pkg_config(mpich Fortran ${flag} "-lhawser_modules -lmpifort -lmpi" hawser-mpich-fort)
  add_pkg_config(openmpi Fortran ${flag} "-lhawser_modules -lmpi_mpifh -lmpi" hawser-openmpi-fort)
endif()

configure_file(modulefile.in ${share}/modulefiles/hawser/${PROJECT_VERSION} @ONLY)

file(GLOB_RECURSE inputs CONFIGURE_DEPENDS manual/*.py pages/*.md completion.* hawser.conf.in
     ${PROJECT_SOURCE_DIR}/docs/*.md)
if(NOT CMAKE_CROSSCOMPILING)
  set(ask_programs --ask-programs)
  list(APPEND inputs mpirun hawser_cli)
endif()
if(HAWSER_HAS_MANUAL)
  set(md2man --md2man ${HAWSER_MD2MAN})
endif()
add_custom_command(
  OUTPUT manual.stamp
  COMMAND Python3::Interpreter -B -m manual ${prefix} ${PROJECT_VERSION} ${ask_programs} ${md2man}
  COMMAND ${CMAKE_COMMAND} -E touch ${CMAKE_CURRENT_BINARY_DIR}/manual.stamp
  DEPENDS ${inputs}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Writing the manual pages and shell completion"
  VERBATIM)
add_custom_target(hawser_manual ALL DEPENDS manual.stamp)

# The copyright notices of the libraries that are linked in, which make_packages.py adds to the packages.
set(notice_folders /usr/share/doc /usr/share/licenses)
find_file(HAWSER_NOTICE_libsodium NAMES libsodium-dev/copyright libsodium/LICENSE PATHS ${notice_folders})
find_file(HAWSER_NOTICE_fmt NAMES libfmt-dev/copyright fmt/LICENSE fmt/LICENSE.rst PATHS ${notice_folders})

# Adds the programs and shared libraries of a source folder, and of those below it, to `binaries`.
function(find_binaries folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    get_target_property(type ${target} TYPE)
    if(type MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
      list(APPEND binaries $<TARGET_FILE:${target}>)
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child ${children})
    find_binaries(${child})
  endforeach()
  set(binaries ${binaries} PARENT_SCOPE)
endfunction()

find_binaries(${PROJECT_SOURCE_DIR}/src)
file(READ install.cmake.in script)
string(CONFIGURE "${script}" script @ONLY)
file(GENERATE OUTPUT install.cmake CONTENT "${script}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS install.cmake.in)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install.cmake)
