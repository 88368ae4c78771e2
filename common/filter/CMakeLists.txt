bloomgrid_library(filter
  SOURCES arena.cc digest.cc error_model.cc extent.cc kernel.cc layer_stack.cc
          partitioned_filter.cc plan.cc statistics.cc union.cc
  PUBLIC bloomgrid::base
  PRIVATE PkgConfig::highway PkgConfig::sodium PkgConfig::xxhash ${MURMURHASH})
