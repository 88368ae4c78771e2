bloomgrid_library(node_memory SOURCES holdings.cc PUBLIC bloomgrid::filter bloomgrid::base)
