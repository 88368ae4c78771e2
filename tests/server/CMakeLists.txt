bloomgrid_test(server SOURCES serve_test.cc
               LIBRARIES bloomgrid::client bloomgrid::server bloomgrid::test_server)
