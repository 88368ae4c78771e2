bloomgrid_test(cluster_model SOURCES records_test.cc LIBRARIES bloomgrid::cluster_control)
