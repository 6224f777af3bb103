# Puts the files of page/ together, as one string in report_page.hpp.
function(read_page_files variable)
  foreach(name ${ARGN})
    file(READ page/${name} text)
    string(APPEND all "${text}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${name})
  endforeach()
  set(${variable} "${all}" PARENT_SCOPE)
endfunction()

read_page_files(page page.html)
read_page_files(style style.css)
read_page_files(script words.js elements.js charts.js overview.js details.js main.js)
string(REPLACE "{{style}}" "${style}" page "${page}")
string(REPLACE "{{script}}" "${script}" page "${page}")
file(CONFIGURE OUTPUT report_page.hpp @ONLY
     CONTENT "#pragma once\ninline constexpr char page_text[] = R\"page(@page@)page\";\n")

target_include_directories(hawser_launcher PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(hawser_launcher PRIVATE PkgConfig::jsoncpp)
