# From bodies to digests, with no socket.
bloomgrid_library(http_bodies SOURCES batch.cc lines.cc PUBLIC bloomgrid::filter PRIVATE Boost::json)
bloomgrid_hot_sources(lines.cc)

bloomgrid_library(http_door
  SOURCES api.cc fields.cc http_door.cc key_calls.cc replies.cc request.cc whole_body.cc
  PUBLIC bloomgrid::http
  PRIVATE bloomgrid::http_bodies bloomgrid::json bloomgrid::router bloomgrid::status_page Boost::url)
