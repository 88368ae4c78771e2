add_custom_target(fuzzers)
add_library(fuzz_entry OBJECT EXCLUDE_FROM_ALL entry.cc)
target_link_libraries(fuzz_entry PUBLIC bloomgrid::base)
bloomgrid_limit_includes(fuzz_entry)

# bloomgrid_fuzzer(NAME [PARSERS sources...] [LIBRARIES ...]) makes NAME_fuzzer from NAME_fuzzer.cc.
# PARSERS are compiled into it, which spares building the whole of their libraries. Outside the
# `fuzz` preset it is never built, and is there to give clang-tidy a compile command.
function(bloomgrid_fuzzer name)
  cmake_parse_arguments(arg "" "" "PARSERS;LIBRARIES" ${ARGN})
  set(target ${name}_fuzzer)
  add_executable(${target} EXCLUDE_FROM_ALL ${target}.cc)
  target_link_libraries(${target} PRIVATE fuzz_entry ${arg_LIBRARIES})
  bloomgrid_limit_includes(${target})
  if(BLOOMGRID_FUZZ)
    list(TRANSFORM arg_PARSERS PREPEND ${PROJECT_SOURCE_DIR}/)
    target_sources(${target} PRIVATE ${arg_PARSERS})
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${target})
  endif()
endfunction()

bloomgrid_fuzzer(wire PARSERS common/net/kj_stream.cc router/resp/parser.cc
                 LIBRARIES CapnProto::capnp-rpc)
bloomgrid_fuzzer(text PARSERS common/net/address.cc LIBRARIES bloomgrid::access bloomgrid::input)
bloomgrid_fuzzer(records PARSERS node/storage/records.cc LIBRARIES bloomgrid::stored_schema)
bloomgrid_fuzzer(http
  PARSERS common/filter/digest.cc common/net/http_server.cc router/http/batch.cc
          router/http/lines.cc router/http/request.cc
  LIBRARIES bloomgrid::access Boost::json Boost::url PkgConfig::sodium PkgConfig::xxhash
            ${MURMURHASH})
bloomgrid_fuzzer(export LIBRARIES bloomgrid::filter)
