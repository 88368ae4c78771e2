bloomgrid_test(node_rpc SOURCES node_rpc_test.cc LIBRARIES bloomgrid::cluster_rpc)
