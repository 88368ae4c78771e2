add_subdirectory(server)
add_subdirectory(input)
add_subdirectory(cli)
