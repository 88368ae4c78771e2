bloomgrid_test(storage
  SOURCES damage_test.cc faulty_disk.cc power_cut_test.cc storage_test.cc test_node.cc
  LIBRARIES bloomgrid::node_storage bloomgrid::holdings_support bloomgrid::rocks_util
            bloomgrid::test_support PkgConfig::xxhash)
