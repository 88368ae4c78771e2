bloomgrid_test(store
  SOURCES etcd_store_test.cc store_contract_test.cc store_driver.cc
  LIBRARIES bloomgrid::embedded_store bloomgrid::etcd_store bloomgrid::http bloomgrid::http_client
            bloomgrid::test_etcd Boost::headers)
