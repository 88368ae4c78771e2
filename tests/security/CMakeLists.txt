foreach(part Roles Startup Tls Cluster)
  string(TOLOWER ${part} name)
  add_test(NAME Security.${part} COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(Security.${part} PROPERTIES
                       ENVIRONMENT BLOOMGRID_BINARY=$<TARGET_FILE:bloomgrid> TIMEOUT 600)
endforeach()

bloomgrid_test(security SOURCES sdk_test.cc LIBRARIES bloomgrid::client bloomgrid::test_server)
target_compile_definitions(security_test PRIVATE
                           SECRETS_SCRIPT="${PROJECT_SOURCE_DIR}/cluster/deploy/secrets")
