bloomgrid_library(client
  SOURCES admin.cc client.cc session.cc
  PUBLIC bloomgrid::base
  PRIVATE bloomgrid::filter bloomgrid::net bloomgrid::router_schema)
target_include_directories(bloomgrid_client PUBLIC include)
