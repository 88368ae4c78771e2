bloomgrid_test(client SOURCES client_test.cc handle_test.cc late_call_test.cc transfer_test.cc
               LIBRARIES bloomgrid::client bloomgrid::filter bloomgrid::login bloomgrid::router_schema
                         bloomgrid::test_cluster bloomgrid::test_server)
target_compile_definitions(client_test PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures"
  SIGN_UP_EXAMPLE="$<TARGET_FILE:sign_up>" CRAWLER_EXAMPLE="$<TARGET_FILE:crawler>")
add_dependencies(client_test crawler sign_up)

# A sanitized library links only into a sanitized program.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  add_test(NAME Sdk.TheDocsBuildAgainstAnInstalledCopy
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed ${PROJECT_BINARY_DIR})
endif()
