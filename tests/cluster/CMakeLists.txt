bloomgrid_test(cluster
  SOURCES backup_test.cc commands_test.cc counting_relay.cc failover_test.cc interruption_test.cc
          local_test.cc rebalance_test.cc recover_test.cc repair_test.cc traffic.cc verify_test.cc
          window_test.cc
  LIBRARIES bloomgrid::cluster_rpc bloomgrid::test_cluster Boost::json)
# It may make billions of keys.
set_source_files_properties(backup_test.cc PROPERTIES COMPILE_OPTIONS -O2)
set_source_files_properties(local_test.cc PROPERTIES
  COMPILE_DEFINITIONS LOCAL_SCRIPT="${PROJECT_SOURCE_DIR}/cluster/deploy/local")
