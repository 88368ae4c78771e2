add_subdirectory(server)
add_subdirectory(input)
add_subdirectory(bench)
add_subdirectory(cli)
