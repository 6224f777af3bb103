find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)

# One program per folder: unit/NAME becomes unit_NAME, and mpi/NAME becomes mpi_NAME.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_compile_options(-O1)

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(name ${folders})
  file(GLOB sources CONFIGURE_DEPENDS unit/${name}/*.cpp)
  if(sources)
    add_executable(unit_${name} ${sources})
    join_sources(unit_${name})
    target_include_directories(unit_${name} PRIVATE unit)
    # Networks are opened as an engine opens them, and become transports through route/.
    string(REPLACE transport engine layer ${name})
    target_link_libraries(unit_${name} hawser_${layer} GTest::gtest_main ${RAPIDCHECK})
  endif()
endforeach()

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/mpi mpi/*)
foreach(name ${folders})
  file(GLOB sources CONFIGURE_DEPENDS mpi/${name}/*.c)
  if(sources)
    add_executable(mpi_${name} ${sources} mpi/harness.c)
    target_include_directories(mpi_${name} PRIVATE mpi)
    target_link_libraries(mpi_${name} mpi_abi Threads::Threads m)
  endif()
endforeach()

add_subdirectory(fuzz)
add_subdirectory(gpu)
add_subdirectory(simulator)
