bloomgrid_test(client SOURCES client_test.cc LIBRARIES bloomgrid::client bloomgrid::test_server)
