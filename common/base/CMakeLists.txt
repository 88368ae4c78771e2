bloomgrid_library(base SOURCES files.cc lines.cc numbers.cc units.cc
                  PUBLIC fmt::fmt Threads::Threads PRIVATE Boost::headers)
target_include_directories(bloomgrid_base PUBLIC ${PROJECT_SOURCE_DIR}/common/include)
bloomgrid_hot_sources(lines.cc)

bloomgrid_library(log SOURCES log.cc PUBLIC bloomgrid::base PRIVATE Boost::json spdlog::spdlog)
bloomgrid_library(access SOURCES access.cc token_file.cc
                  PUBLIC bloomgrid::base PRIVATE PkgConfig::sodium)
