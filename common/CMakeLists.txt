add_subdirectory(base)
add_subdirectory(filter)
add_subdirectory(net)
add_subdirectory(rocks)
