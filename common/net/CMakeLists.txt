bloomgrid_library(net
  SOURCES address.cc budget.cc kj_stream.cc loop.cc rpc_client.cc rpc_server.cc tcp.cc
          tls.cc tls_link.cc tls_stream.cc
  PUBLIC bloomgrid::access CapnProto::capnp-rpc
  PRIVATE Boost::headers OpenSSL::SSL)

bloomgrid_library(http SOURCES http_server.cc PUBLIC bloomgrid::net PRIVATE Boost::headers)
bloomgrid_library(http_client SOURCES http_client.cc PUBLIC bloomgrid::net PRIVATE Boost::headers)
