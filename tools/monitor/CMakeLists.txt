bloomgrid_library(monitor SOURCES monitor.cc PUBLIC bloomgrid::net
                  PRIVATE bloomgrid::node bloomgrid::node_storage bloomgrid::router)
