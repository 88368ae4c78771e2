# Generated code must match the installed Cap'n Proto, so it is made at build time.
set(generated ${PROJECT_BINARY_DIR}/generated)
set(CAPNPC_SRC_PREFIX ${PROJECT_SOURCE_DIR})
set(CAPNPC_OUTPUT_DIR ${generated})
file(MAKE_DIRECTORY ${generated})

capnp_generate_cpp(type_sources type_headers types.capnp)
bloomgrid_library(schema SOURCES convert.cc ${type_sources} PUBLIC bloomgrid::base CapnProto::capnp)
target_include_directories(bloomgrid_schema SYSTEM PUBLIC ${generated})

capnp_generate_cpp(stored_sources stored_headers stored.capnp)
bloomgrid_library(stored_schema SOURCES ${stored_sources} PUBLIC bloomgrid::schema)
