foreach(suite Api Lines Protocol Access OpenApi)
  string(TOLOWER ${suite} file)
  add_test(NAME Http.${suite}
           COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${file}_test.py)
  set_tests_properties(Http.${suite} PROPERTIES
    TIMEOUT 600 ENVIRONMENT BLOOMGRID_PROGRAM=$<TARGET_FILE:bloomgrid>)
endforeach()
