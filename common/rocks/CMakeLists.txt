bloomgrid_library(rocks_util SOURCES rocks.cc PUBLIC bloomgrid::base PkgConfig::rocksdb)
