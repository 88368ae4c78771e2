bloomgrid_test(log SOURCES log_test.cc LIBRARIES bloomgrid::log)

foreach(subject Metrics Logs Page)
  string(TOLOWER ${subject} script)
  add_test(NAME Monitoring.${subject}
           COMMAND node ${CMAKE_CURRENT_SOURCE_DIR}/${script}_test.mjs)
  set_tests_properties(Monitoring.${subject} PROPERTIES TIMEOUT 600
    ENVIRONMENT BLOOMGRID_BINARY=$<TARGET_FILE:bloomgrid>
    ENVIRONMENT_MODIFICATION PATH=path_list_append:${PROJECT_SOURCE_DIR}/.cache/bin)
endforeach()
