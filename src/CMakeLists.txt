add_library(hawser_options INTERFACE)
target_include_directories(hawser_options INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(hawser_options INTERFACE HAWSER_VERSION="${PROJECT_VERSION}" ${part_definitions})
target_compile_options(hawser_options INTERFACE -fvisibility=hidden -fno-semantic-interposition -fno-plt)
# Merging neighbouring fields into vector loads stalls on the narrower stores that just wrote them.
target_compile_options(hawser_options INTERFACE -fno-tree-slp-vectorize)
# Several generations of Intel's cores decode a jump anew each time if it crosses a 32-byte boundary.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_compile_options(hawser_options INTERFACE -Wa,-mbranches-within-32B-boundaries)
endif()
target_link_libraries(hawser_options INTERFACE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})

# The process is the program's, and a shared library that Hawser brought would take the place of the program's
# own of that name. So what a rank loads has hidden copies of what it needs. The C++ faces are the exception:
# they throw to the program and hand it objects, so they share its C++ runtime.
add_library(hawser_fmt OBJECT base/embedded/fmt.cpp)
target_link_libraries(hawser_fmt PRIVATE hawser_options)
target_compile_options(hawser_fmt PRIVATE -O0 -U_FORTIFY_SOURCE -ffunction-sections)
target_compile_definitions(hawser_fmt PRIVATE "FMT_STATIC_THOUSANDS_SEPARATOR=','") # It needs no locales then.
add_library(hawser_cxx_runtime OBJECT base/embedded/cxx_runtime.cpp)
target_compile_options(hawser_cxx_runtime PRIVATE -fvisibility=hidden)
function(embed_cxx_runtime target)
  target_link_options(${target} PRIVATE -Wl,--as-needed -Wl,--gc-sections)
  # A sanitizer must see every throw and every operator new, which it does by taking their symbols' place.
  if(HAWSER_HAS_HIDDEN_RUNTIME AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
    target_link_libraries(${target} PRIVATE hawser_cxx_runtime ${CMAKE_DL_LIBS})
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc -Wl,--wrap=__cxa_begin_catch)
  endif()
endfunction()

set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ${HAWSER_LTO})
# The layers also hold finished code, so that the programs that link them need not make it again.
if(HAWSER_LTO AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(with_finished_code -ffat-lto-objects)
  target_link_options(hawser_options INTERFACE $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-fno-lto>)
endif()

set(left_out base/embedded/)
function(add_part_sources part path)
  if(NOT HAWSER_HAS_${part})
    set(left_out "${left_out}|${path}" PARENT_SCOPE)
  endif()
endfunction()
add_part_sources(VERBS transport/verbs/)
add_part_sources(OFI transport/ofi/)
add_part_sources(PMIX job/foreign/pmix.cpp)

function(add_part_headers part target name)
  if(HAWSER_HAS_${part})
    target_include_directories(${target} SYSTEM PUBLIC ${${name}_INCLUDE_DIR})
  endif()
endfunction()

# One archive per layer, from the bottom up. Each links the one below it.
set(below hawser_options)
foreach(layer base job symbols group memory datatype host transport route p2p coll comm observe io rma spawn engine profile)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/src/(${left_out})")
  add_library(hawser_${layer} STATIC ${sources})
  target_link_libraries(hawser_${layer} PUBLIC ${below})
  target_compile_options(hawser_${layer} PRIVATE ${with_finished_code})
  join_sources(hawser_${layer})
  set(below hawser_${layer})
endforeach()
target_include_directories(hawser_job SYSTEM PUBLIC ${sodium_INCLUDE_DIRS})
target_link_libraries(hawser_job PUBLIC ${HAWSER_SODIUM_LIBRARY})
target_compile_options(hawser_datatype PRIVATE -fopenmp-simd -ffp-contract=off)
# hwloc is loaded when it is wanted, so only its headers are used here.
target_include_directories(hawser_comm SYSTEM PRIVATE ${hwloc_INCLUDE_DIRS})
add_part_headers(VALGRIND hawser_base valgrind)
add_part_headers(LIBDW hawser_symbols dw)
add_part_headers(PMIX hawser_job pmix)
add_part_headers(VERBS hawser_transport ibverbs)
add_part_headers(OFI hawser_transport fabric)
add_library(hawser_layers INTERFACE)
target_link_libraries(hawser_layers INTERFACE ${below})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS api/*.cpp)
list(APPEND sources ${PROJECT_BINARY_DIR}/generated/api/checked_calls.cpp)
add_library(hawser SHARED ${sources})
target_link_libraries(hawser PRIVATE hawser_layers hawser_generated hawser_fmt)
embed_cxx_runtime(hawser)
target_link_options(hawser PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map
                    -Wl,-Bsymbolic-functions -Wl,-z,nodelete -Wl,--no-undefined)
# Each folder here is a part of its own.
join_sources(hawser)
set_target_properties(hawser PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source ${sources})
  string(REGEX REPLACE ".*/([^/]+)/[^/]+$" "\\1" folder ${source})
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_precompile_headers(hawser PRIVATE base/standard_headers.hpp)
endif()

add_subdirectory(faces)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
add_subdirectory(launcher)
add_subdirectory(cli)
