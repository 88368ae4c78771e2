# Declares our libraries and holds them to the layering in docs/architecture.md.

set(may_use_common common)
set(may_use_schema schema ${may_use_common})
set(may_use_cluster cluster ${may_use_schema})
set(may_use_node node ${may_use_cluster})
set(may_use_router router ${may_use_cluster})
set(may_use_client client ${may_use_schema})
set(may_use_tools tools node router client ${may_use_cluster})
set(may_use_tests tests ${may_use_tools})

# Puts on `target`'s include path the top-level folders that it may use, and no others: a forbidden
# #include does not compile. The path is a folder of links in the build tree.
function(bloomgrid_limit_includes target)
  file(RELATIVE_PATH here ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(REGEX MATCH "^[a-z]+" folder ${here})
  set(view ${PROJECT_BINARY_DIR}/views/${folder}.view)
  file(MAKE_DIRECTORY ${view})
  foreach(allowed IN LISTS may_use_${folder})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${allowed} ${view}/${allowed} SYMBOLIC)
  endforeach()
  target_include_directories(${target} PRIVATE ${view})
endfunction()

# bloomgrid_library(NAME SOURCES ... [PUBLIC libs...] [PRIVATE libs...]) makes bloomgrid::NAME.
function(bloomgrid_library name)
  cmake_parse_arguments(arg "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(bloomgrid_${name} STATIC ${arg_SOURCES})
  add_library(bloomgrid::${name} ALIAS bloomgrid_${name})
  target_link_libraries(bloomgrid_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  bloomgrid_limit_includes(bloomgrid_${name})
endfunction()

# For sources with loops over every key: GCC vectorises little at -O2.
function(bloomgrid_hot_sources)
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
endfunction()

# Writes `table` for `target` to #include. It has a line for each file in `folder`, by name: its name
# and its bytes, as string literals.
function(bloomgrid_embed target folder table)
  file(GLOB paths CONFIGURE_DEPENDS ${folder}/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
  set(lines "")
  foreach(path IN LISTS paths)
    cmake_path(GET path FILENAME name)
    file(READ ${path} hex HEX)
    string(REGEX REPLACE ".." "\\\\x\\0" escaped "${hex}")
    string(APPEND lines "{\"${name}\", \"${escaped}\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT embedded/${table} CONTENT "${lines}" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()

# bloomgrid_test(NAME SOURCES ... LIBRARIES ...) makes NAME_test, and a CTest case per test in it.
function(bloomgrid_test name)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  # Test bodies compile several times faster unoptimised; the code under test keeps its flags.
  target_compile_options(${name}_test PRIVATE -O0)
  bloomgrid_limit_includes(${name}_test)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)
endfunction()
