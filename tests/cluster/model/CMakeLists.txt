bloomgrid_test(cluster_model SOURCES records_test.cc recovery_test.cc
  LIBRARIES bloomgrid::node)
bloomgrid_test(placement SOURCES placement_oracle.cc placement_test.cc
  LIBRARIES bloomgrid::cluster_model)
# The exact optimum is too slow to find unoptimised.
set_source_files_properties(placement_oracle.cc PROPERTIES COMPILE_OPTIONS -O2)
