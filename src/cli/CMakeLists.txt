pkg_check_modules(jsoncpp REQUIRED IMPORTED_TARGET jsoncpp)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(hawser_cli ${sources})
set_target_properties(hawser_cli PROPERTIES OUTPUT_NAME hawser)
target_link_libraries(hawser_cli PRIVATE hawser_launcher PkgConfig::jsoncpp)
