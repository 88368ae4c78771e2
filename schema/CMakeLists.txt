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

capnp_generate_cpp(router_sources router_headers router.capnp)
bloomgrid_library(router_schema SOURCES router_convert.cc ${router_sources}
                  PUBLIC bloomgrid::schema CapnProto::capnp-rpc)

capnp_generate_cpp(cluster_sources cluster_headers cluster.capnp)
bloomgrid_library(cluster_schema SOURCES ${cluster_sources} PUBLIC bloomgrid::schema)

capnp_generate_cpp(node_sources node_headers node.capnp)
bloomgrid_library(node_schema SOURCES ${node_sources}
                  PUBLIC bloomgrid::cluster_schema CapnProto::capnp-rpc)

capnp_generate_cpp(login_sources login_headers login.capnp)
bloomgrid_library(login SOURCES login.cc ${login_sources} PUBLIC bloomgrid::net bloomgrid::schema)
