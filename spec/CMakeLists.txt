file(GLOB_RECURSE inputs CONFIGURE_DEPENDS *.txt *.py)
set(generated ${PROJECT_BINARY_DIR}/generated)
set(outputs ${PROJECT_BINARY_DIR}/include/mpi.h ${generated}/api/constants.hpp ${generated}/api/procedures.hpp
            ${generated}/faces/openmpi/objects.cpp ${PROJECT_BINARY_DIR}/include/mpi-ext.h)
list(APPEND outputs ${generated}/api/dispatch.hpp ${generated}/api/checked_calls.cpp)
foreach(face standard mpich openmpi)
  list(APPEND outputs ${generated}/faces/${face}/values.hpp ${generated}/faces/${face}/entries.cpp)
  foreach(name data.c exports.map)
    list(APPEND outputs ${generated}/fortran/${face}/${name})
  endforeach()
  list(APPEND outputs ${PROJECT_BINARY_DIR}/share/hawser/fortran/${face}.f90)
endforeach()
foreach(face mpich openmpi)
  list(APPEND outputs ${PROJECT_BINARY_DIR}/include/hawser/${face}/mpi.h
       ${PROJECT_BINARY_DIR}/include/hawser/${face}/mpif.h ${generated}/fortran/${face}/modules.f90)
  list(APPEND outputs ${generated}/cxx/${face}/classes.hpp ${generated}/cxx/${face}/classes.cpp
       ${generated}/faces/${face}/sentinels.c)
endforeach()
list(APPEND outputs ${PROJECT_BINARY_DIR}/include/mpif.h ${generated}/fortran/entries.cpp
     ${generated}/fortran/predefined_names.hpp)

add_custom_command(
  OUTPUT ${generated}/stamp
  BYPRODUCTS ${outputs}
  COMMAND Python3::Interpreter -B -m generator ${PROJECT_BINARY_DIR}
  COMMAND ${CMAKE_COMMAND} -E touch ${generated}/stamp
  DEPENDS ${inputs}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Generating the headers and faces"
  VERBATIM)
add_custom_target(hawser_generate ALL DEPENDS ${generated}/stamp)

add_library(hawser_generated INTERFACE)
target_include_directories(hawser_generated INTERFACE ${generated})
add_dependencies(hawser_generated hawser_generate)
