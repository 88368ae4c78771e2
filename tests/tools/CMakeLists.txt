bloomgrid_test(cli_parts
  SOURCES cli_parts_test.cc key_reader_test.cc
  LIBRARIES bloomgrid::cli_parts bloomgrid::test_process bloomgrid::test_support)
bloomgrid_test(cli SOURCES cli_test.cc LIBRARIES bloomgrid::test_server Boost::json)
bloomgrid_test(bench
  SOURCES bench_test.cc
  LIBRARIES bloomgrid::bench bloomgrid::client bloomgrid::test_server Boost::json)
