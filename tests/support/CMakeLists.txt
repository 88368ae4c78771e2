bloomgrid_library(test_support SOURCES scratch_dir.cc PUBLIC bloomgrid::base)
