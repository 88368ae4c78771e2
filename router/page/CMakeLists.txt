bloomgrid_library(status_page SOURCES status_page.cc)
bloomgrid_embed(bloomgrid_status_page files page_files.inc)
