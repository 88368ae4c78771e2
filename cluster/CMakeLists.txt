bloomgrid_library(cluster_model
  SOURCES model/draft.cc model/fair_share.cc model/health.cc model/level_loads.cc
          model/next_step.cc model/placement.cc model/rebalance.cc
          model/slot_map.cc
  PUBLIC bloomgrid::base bloomgrid::filter)

bloomgrid_library(cluster_control
  SOURCES control/admin.cc control/admin_recover.cc control/catalog.cc control/catalog_change.cc
          control/comparison.cc control/controller.cc control/key_space.cc control/map_convert.cc
          control/members.cc control/reconciler.cc control/records.cc control/recovery.cc
  PUBLIC bloomgrid::cluster_model
  PRIVATE bloomgrid::cluster_schema bloomgrid::log)

bloomgrid_library(embedded_store
  SOURCES control/embedded_store.cc
  PUBLIC bloomgrid::cluster_control
  PRIVATE bloomgrid::rocks_util bloomgrid::net PkgConfig::rocksdb)

bloomgrid_library(etcd_store
  SOURCES control/etcd_gateway.cc control/etcd_json.cc control/etcd_store.cc control/etcd_watch.cc
  PUBLIC bloomgrid::net
  PRIVATE bloomgrid::http_client bloomgrid::log Boost::json)

bloomgrid_library(cluster_rpc
  SOURCES rpc/node_codec.cc rpc/node_rpc.cc
  PUBLIC bloomgrid::cluster_control bloomgrid::net
  PRIVATE bloomgrid::log bloomgrid::login bloomgrid::node_schema)
