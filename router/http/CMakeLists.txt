add_library(bloomgrid_http_door INTERFACE)
add_library(bloomgrid::http_door ALIAS bloomgrid_http_door)
