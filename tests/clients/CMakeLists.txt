bloomgrid_test(clients SOURCES reply_shapes_test.cc stock_clients_test.cc
               LIBRARIES bloomgrid::test_cluster)
target_compile_definitions(clients_test PRIVATE BLOOMGRID_SOURCE="${PROJECT_SOURCE_DIR}")
