bloomgrid_test(filter
  SOURCES arena_test.cc error_rate_test.cc format_test.cc partitioned_filter_test.cc plan_test.cc
          test_filter.cc
  LIBRARIES bloomgrid::filter PkgConfig::highway)
# Its loops run over hundreds of millions of keys.
set_source_files_properties(test_filter.cc PROPERTIES COMPILE_OPTIONS -O2)
