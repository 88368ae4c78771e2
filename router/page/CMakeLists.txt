# Each file becomes one line of page_files.inc: its name, and its bytes as a string literal.
file(GLOB page_files CONFIGURE_DEPENDS files/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
set(table "")
foreach(path IN LISTS page_files)
  cmake_path(GET path FILENAME name)
  file(READ ${path} hex HEX)
  string(REGEX REPLACE ".." "\\\\x\\0" escaped "${hex}")
  string(APPEND table "{\"${name}\", \"${escaped}\"},\n")
endforeach()
file(CONFIGURE OUTPUT page_files.inc CONTENT "${table}" @ONLY)

bloomgrid_library(status_page SOURCES status_page.cc)
target_include_directories(bloomgrid_status_page PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
