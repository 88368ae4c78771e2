bloomgrid_library(bench
  SOURCES benchmark.cc connections.cc coroutine_door.cc driver.cc http_door.cc kernel_bench.cc
          keys.cc latencies.cc resp_door.cc resp_scanner.cc sdk_door.cc workload.cc
  PUBLIC bloomgrid::client
  PRIVATE bloomgrid::filter bloomgrid::json bloomgrid::net OpenSSL::SSL)
bloomgrid_hot_sources(driver.cc sdk_door.cc)

# tools/benchmark preloads it into servers.
add_library(bloomgrid_slow_sync MODULE slow_sync.cc)
add_dependencies(bloomgrid_bench bloomgrid_slow_sync)
