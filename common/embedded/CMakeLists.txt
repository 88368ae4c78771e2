# The filter that programs embed. It goes into the kernel's own library, bloomgrid::filter.
target_sources(bloomgrid_filter PRIVATE
  chunks.cc filter_file.cc frozen_filter.cc hashers.cc kinds.cc plain_bits.cc planned_bits.cc)
target_link_libraries(bloomgrid_filter PRIVATE ${HASHKIT} PkgConfig::zstd)
