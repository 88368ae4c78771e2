bloomgrid_library(router
  SOURCES core/directory.cc core/dispatcher.cc core/extents.cc core/follower.cc core/inspector.cc
          core/job.cc core/names.cc core/reaper.cc core/routes.cc core/staging.cc core/unions.cc
  PUBLIC bloomgrid::cluster_control)

bloomgrid_library(router_doors
  SOURCES resp/commands.cc resp/connection_commands.cc resp/filter_commands.cc
          resp/keyspace_commands.cc resp/lifetime_commands.cc resp/parser.cc resp/reply.cc
          resp/resp_door.cc resp/transaction.cc resp/transfer_commands.cc
          resp/union_commands.cc rpc/rpc_door.cc
  PUBLIC bloomgrid::router bloomgrid::net
  PRIVATE bloomgrid::router_schema Boost::headers)
set_source_files_properties(resp/connection_commands.cc PROPERTIES
  COMPILE_DEFINITIONS BLOOMGRID_VERSION="${PROJECT_VERSION}")

bloomgrid_hot_sources(core/job.cc resp/parser.cc resp/reply.cc)

add_subdirectory(http)
add_subdirectory(page)
