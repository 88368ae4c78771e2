bloomgrid_test(generations SOURCES generations_test.cc
               LIBRARIES bloomgrid::holdings_support bloomgrid::node)
