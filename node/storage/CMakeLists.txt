bloomgrid_library(node_storage
  SOURCES checkpoint.cc checkpointer.cc data_folder.cc database.cc group_log.cc log_commit.cc
          log_file.cc log_store.cc page_store.cc records.cc recovery.cc replayer.cc storage.cc
  PUBLIC bloomgrid::node_memory
  PRIVATE bloomgrid::log bloomgrid::rocks_util bloomgrid::stored_schema PkgConfig::xxhash)
