bloomgrid_library(input
  SOURCES byte_source.cc csv_column.cc csv_rows.cc encoding.cc key_reader.cc
  PUBLIC bloomgrid::base
  PRIVATE Boost::headers PkgConfig::magic ${CSV_LIBRARY})
