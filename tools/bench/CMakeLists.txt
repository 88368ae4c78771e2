bloomgrid_library(bench
  SOURCES benchmark.cc connections.cc coroutine_door.cc driver.cc http_door.cc kernel_bench.cc
          keys.cc latencies.cc resp_door.cc resp_scanner.cc sdk_door.cc
  PUBLIC bloomgrid::client
  PRIVATE bloomgrid::filter bloomgrid::json bloomgrid::net OpenSSL::SSL)
