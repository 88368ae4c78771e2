find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(support)
add_subdirectory(common/filter)
add_subdirectory(node/memory)
add_subdirectory(node/storage)
add_subdirectory(tools)
