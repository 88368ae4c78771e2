find_package(SQLite3 REQUIRED)

add_executable(sign_up sign_up.cc)
target_link_libraries(sign_up PRIVATE bloomgrid::client SQLite::SQLite3)

add_executable(crawler crawler.cc)
target_link_libraries(crawler PRIVATE bloomgrid::client Boost::headers)
