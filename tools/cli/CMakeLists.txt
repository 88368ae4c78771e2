# What commands are made of. It needs no server code, so tests can link it.
bloomgrid_library(cli_parts
  SOURCES answer_lines.cc client_flags.cc command.cc confirm.cc key_stream.cc
          output.cc progress.cc spec_flags.cc
  PUBLIC bloomgrid::client bloomgrid::input bloomgrid::json
  PRIVATE bloomgrid::access CLI11::CLI11)
# Flags are parsed once, and CLI11 compiles in half the time unoptimised.
set_source_files_properties(command.cc PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS BLOOMGRID_VERSION="${PROJECT_VERSION}")

add_executable(bloomgrid
  bench_command.cc
  budget_flags.cc
  cluster_command.cc
  filter_commands.cc
  key_commands.cc
  lifetime_commands.cc
  log_flags.cc
  main.cc
  plan_command.cc
  rebalance_commands.cc
  repair_commands.cc
  server_commands.cc
  transfer_commands.cc
  union_commands.cc
)
target_link_libraries(bloomgrid PRIVATE
  bloomgrid::bench
  bloomgrid::cli_parts
  bloomgrid::filter
  bloomgrid::log
  bloomgrid::server
)
set_target_properties(bloomgrid PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
bloomgrid_limit_includes(bloomgrid)
