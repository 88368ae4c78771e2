# What `cmake --install` installs, and the .deb and tarball that `cpack` makes of it.
# Each install component is a .deb of its own; the tarball holds them all.

include(GNUInstallDirs)
set(package_files ${PROJECT_SOURCE_DIR}/cluster/deploy/package)

install(TARGETS bloomgrid COMPONENT program)
install(DIRECTORY ${package_files}/systemd/ DESTINATION lib/systemd/system COMPONENT program)
set(completion ${PROJECT_SOURCE_DIR}/tools/cli/completion_scripts)
install(FILES ${completion}/bash DESTINATION share/bash-completion/completions RENAME bloomgrid
        COMPONENT program)
install(FILES ${completion}/fish DESTINATION share/fish/vendor_completions.d RENAME bloomgrid.fish
        COMPONENT program)
install(FILES ${completion}/zsh DESTINATION share/zsh/vendor-completions RENAME _bloomgrid
        COMPONENT program)
install(DIRECTORY docs/ TYPE DOC COMPONENT program)
install(FILES LICENSE TYPE DOC RENAME copyright COMPONENT program)

set(sdk_files ${PROJECT_SOURCE_DIR}/client/package)
set(pkgconfig_folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH prefix_from_pkgconfig /${pkgconfig_folder} /)
foreach(module bloomgrid bloomgrid-filter)
  configure_file(${sdk_files}/${module}.pc.in sdk/${module}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/sdk/${module}.pc DESTINATION ${pkgconfig_folder} COMPONENT sdk)
endforeach()
include(CMakePackageConfigHelpers)
write_basic_package_version_file(sdk/bloomgrid-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${sdk_files}/bloomgrid-config.cmake
              ${PROJECT_BINARY_DIR}/sdk/bloomgrid-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/bloomgrid COMPONENT sdk)
install(TARGETS bloomgrid_access bloomgrid_base bloomgrid_client bloomgrid_filter bloomgrid_login
                bloomgrid_net bloomgrid_router_schema bloomgrid_schema COMPONENT sdk)
install(DIRECTORY common/include/ client/include/ TYPE INCLUDE COMPONENT sdk)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The Bloomgrid maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Distributed, durable Bloom filter")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME bloomgrid-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
# Whatever the builder's umask.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

# Or CPack would ignore the components, and their settings, if there is only one.
get_cmake_property(CPACK_COMPONENTS_ALL COMPONENTS)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME bloomgrid)
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION
    "The bloomgrid command, which is node, router and client, and its systemd units.")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_DEPENDS passwd)
# Not Recommends: apt would install it, and it starts a service of its own.
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SUGGESTS etcd-server)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_CONTROL_EXTRA
    ${package_files}/debian/postinst ${package_files}/debian/prerm ${package_files}/debian/postrm)

set(CPACK_DEBIAN_SDK_PACKAGE_NAME libbloomgrid-dev)
set(CPACK_DEBIAN_SDK_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_SDK_DESCRIPTION "The C++ client SDK and the embedded filter.")
set(CPACK_DEBIAN_SDK_PACKAGE_DEPENDS "libcapnp-dev, libfmt-dev, libhashkit-dev, libhwy-dev, \
libmurmurhash-dev, libsodium-dev, libssl-dev, libyaml-cpp-dev, pkg-config")

include(CPack)
