bloomgrid_library(json SOURCES json.cc PUBLIC bloomgrid::base Boost::json)
