bloomgrid_library(server
  SOURCES cluster_rules.cc damaged_folder.cc host.cc hosted_node.cc hosted_router.cc http_port.cc
          machine.cc run_node.cc run_router.cc security.cc serve.cc serve_folder.cc
  PUBLIC bloomgrid::etcd_store bloomgrid::monitor
  PRIVATE bloomgrid::cluster_rpc bloomgrid::embedded_store bloomgrid::http bloomgrid::log
          bloomgrid::login bloomgrid::node bloomgrid::node_storage bloomgrid::router_doors
          bloomgrid::http_door bloomgrid::status_page)
