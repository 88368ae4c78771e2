bloomgrid_library(input
  SOURCES byte_source.cc csv_column.cc csv_rows.cc decoder.cc key_reader.cc
  PUBLIC bloomgrid::base
  PRIVATE Boost::headers ${CSV_LIBRARY})
