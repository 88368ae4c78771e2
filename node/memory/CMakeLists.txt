bloomgrid_library(node_memory SOURCES holdings.cc PUBLIC $<TARGET_NAME_IF_EXISTS:bloomgrid::filter> bloomgrid::base)
