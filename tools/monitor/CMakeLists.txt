bloomgrid_library(monitor
  SOURCES cluster_metrics.cc exposition.cc filter_metrics.cc monitor.cc traffic.cc
  PUBLIC bloomgrid::net
  PRIVATE bloomgrid::json bloomgrid::node bloomgrid::node_storage bloomgrid::router
          PkgConfig::prometheus)
set_source_files_properties(monitor.cc PROPERTIES
  COMPILE_DEFINITIONS BLOOMGRID_VERSION="${PROJECT_VERSION}")
bloomgrid_hot_sources(traffic.cc)
