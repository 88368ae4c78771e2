bloomgrid_test(router SOURCES lifetime_test.cc resp_door_test.cc resp_parser_test.cc
                              resp_reply_test.cc
               LIBRARIES bloomgrid::client bloomgrid::filter bloomgrid::router_doors
                         bloomgrid::test_server)
