bloomgrid_library(holdings_support SOURCES holdings_support.cc PUBLIC bloomgrid::node_memory)
bloomgrid_test(holdings SOURCES holdings_test.cc LIBRARIES bloomgrid::holdings_support)
