bloomgrid_library(server
  SOURCES host.cc hosted_node.cc hosted_router.cc machine.cc serve.cc serve_folder.cc
  PUBLIC bloomgrid::base
  PRIVATE bloomgrid::cluster_rpc bloomgrid::embedded_store bloomgrid::http bloomgrid::log
          bloomgrid::node bloomgrid::node_storage bloomgrid::router_doors)
