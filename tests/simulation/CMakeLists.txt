# A library, so that it is optimised.
bloomgrid_library(simulation
  SOURCES agreement.cc client.cc disk.cc faults.cc grid.cc network.cc oracle.cc random_run.cc
          scenario.cc store.cc timeline.cc window_user.cc workload.cc
  PUBLIC bloomgrid::node bloomgrid::router
  PRIVATE bloomgrid::log)

bloomgrid_test(simulation
  SOURCES catalog_schedules.cc copy_schedules.cc failover_schedules.cc script.cc simulation_test.cc
          stray_schedules.cc verify_test.cc window_schedules.cc
  LIBRARIES bloomgrid::simulation)
