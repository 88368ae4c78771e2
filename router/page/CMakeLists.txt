bloomgrid_library(status_page SOURCES status_page.cc)
