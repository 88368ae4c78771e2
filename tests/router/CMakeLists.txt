bloomgrid_test(router SOURCES resp_door_test.cc resp_parser_test.cc
               LIBRARIES bloomgrid::router_doors bloomgrid::test_server)
