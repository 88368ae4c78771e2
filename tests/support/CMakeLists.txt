bloomgrid_library(test_support SOURCES scratch_dir.cc PUBLIC bloomgrid::base)

bloomgrid_library(test_process SOURCES process.cc)
bloomgrid_library(test_server SOURCES socket.cc test_server.cc
                  PUBLIC bloomgrid::test_process bloomgrid::test_support)
target_compile_definitions(bloomgrid_test_server PRIVATE BLOOMGRID_BINARY="$<TARGET_FILE:bloomgrid>")
add_dependencies(bloomgrid_test_server bloomgrid)

bloomgrid_library(test_etcd SOURCES daemon.cc reserved_port.cc test_etcd.cc
                  PUBLIC bloomgrid::test_process bloomgrid::test_support)
bloomgrid_library(test_cluster SOURCES test_cluster.cc
                  PUBLIC bloomgrid::client bloomgrid::test_etcd bloomgrid::test_server)
