bloomgrid_test(limits SOURCES doors.cc limits_test.cc
               LIBRARIES bloomgrid::test_cluster bloomgrid::router_schema bloomgrid::login)
