# What commands are made of. It needs no server code, so tests can link it.
bloomgrid_library(cli_parts
  SOURCES answer_lines.cc client_flags.cc command.cc confirm.cc key_stream.cc
          output.cc progress.cc spec_flags.cc
  PUBLIC bloomgrid::client bloomgrid::input bloomgrid::json
  PRIVATE bloomgrid::access bloomgrid::net CLI11::CLI11)
# Flags are parsed once, and CLI11 compiles in half the time unoptimised.
set_source_files_properties(command.cc PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS BLOOMGRID_VERSION="${PROJECT_VERSION}")

# All but main(), so that the fault campaign can link variants of it.
bloomgrid_library(commands SOURCES
  bench_command.cc
  budget_flags.cc
  cluster_command.cc
  completion_command.cc
  filter_commands.cc
  key_commands.cc
  lifetime_commands.cc
  log_flags.cc
  plan_command.cc
  rebalance_commands.cc
  repair_commands.cc
  server_commands.cc
  transfer_commands.cc
  union_commands.cc
  PRIVATE bloomgrid::bench bloomgrid::cli_parts bloomgrid::filter bloomgrid::log bloomgrid::server)
bloomgrid_embed(bloomgrid_commands completion_scripts completion_scripts.inc)

add_executable(bloomgrid main.cc)
target_link_libraries(bloomgrid PRIVATE bloomgrid::commands bloomgrid::cli_parts)
set_target_properties(bloomgrid PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
bloomgrid_limit_includes(bloomgrid)
