add_subdirectory(memory)
add_subdirectory(storage)

bloomgrid_library(node
  SOURCES replica/replica.cc replica/window_clock.cc service/adds.cc service/agent.cc
          service/catch_up.cc service/filter_view.cc service/merge.cc service/orders.cc
          service/pages.cc service/reads.cc service/service.cc service/verify.cc service/windows.cc
  PUBLIC bloomgrid::cluster_control bloomgrid::node_memory
  PRIVATE bloomgrid::log)
target_compile_definitions(bloomgrid_node PRIVATE BLOOMGRID_VERSION="${PROJECT_VERSION}")
bloomgrid_hot_sources(service/adds.cc)
