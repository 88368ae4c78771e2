bloomgrid_library(client
  SOURCES admin.cc backup.cc backup_folder.cc bulk_loader.cc client.cc config.cc key_channel.cc
          remote_filter.cc session.cc transfer.cc
  PUBLIC bloomgrid::base
  PRIVATE bloomgrid::filter bloomgrid::login bloomgrid::router_schema PkgConfig::yaml)
target_include_directories(bloomgrid_client PUBLIC include)

if(BLOOMGRID_BUILD_TESTS)
  add_subdirectory(examples)
endif()
