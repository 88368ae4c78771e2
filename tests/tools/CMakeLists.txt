bloomgrid_test(cli_parts
  SOURCES cli_parts_test.cc key_reader_test.cc
  LIBRARIES bloomgrid::cli_parts bloomgrid::test_process bloomgrid::test_support)
bloomgrid_test(cli SOURCES cli_test.cc LIBRARIES bloomgrid::test_server Boost::json)
bloomgrid_test(bench
  SOURCES bench_test.cc
  LIBRARIES bloomgrid::bench bloomgrid::client bloomgrid::test_server Boost::json)

add_test(NAME CommandLine.ShellsComplete
         COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/completion_test.py)
set_tests_properties(CommandLine.ShellsComplete PROPERTIES
  TIMEOUT 600 ENVIRONMENT BLOOMGRID_PROGRAM=$<TARGET_FILE:bloomgrid>)

# Every row, with our own server as the peer. Sanitizers allow no preloaded library.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  set(peer "$<TARGET_FILE:bloomgrid> serve --data {dir} --resp-port {port} --rpc-port 0 --http-port 0")
  add_test(NAME Benchmark.RunsEveryRowAtToySize
           COMMAND /usr/bin/python3 -B ${PROJECT_SOURCE_DIR}/tools/benchmark --toy
                   --program $<TARGET_FILE:bloomgrid> --peer-command ${peer}
                   --results benchmark-toy --chart benchmark-toy/chart.svg)
  set_tests_properties(Benchmark.RunsEveryRowAtToySize PROPERTIES TIMEOUT 600)
endif()
