bloomgrid_test(embedded SOURCES embedded_test.cc LIBRARIES bloomgrid::filter Boost::json)
target_compile_definitions(embedded_test PRIVATE
  MINIBASE_VECTORS="${CMAKE_CURRENT_SOURCE_DIR}/minibase-vectors.jsonl")
