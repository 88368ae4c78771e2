# find_package(bloomgrid [COMPONENTS filter client]) gives bloomgrid::filter and bloomgrid::client.
# With only `filter`, no networking library need be installed. The pkg-config files beside this
# folder say what each links.

include(CMakeFindDependencyMacro)
find_dependency(PkgConfig)

function(bloomgrid_import component module)
  # With no "..", since some builds of pkg-config take the prefix from this path's text.
  get_filename_component(own_path "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../pkgconfig" ABSOLUTE)
  set(outer_path "$ENV{PKG_CONFIG_PATH}")
  set(ENV{PKG_CONFIG_PATH} "${own_path}:${outer_path}")
  pkg_check_modules(bloomgrid_${component} QUIET IMPORTED_TARGET ${module})
  set(ENV{PKG_CONFIG_PATH} "${outer_path}")
  if(NOT bloomgrid_${component}_FOUND)
    set(bloomgrid_FOUND FALSE PARENT_SCOPE)
    set(bloomgrid_NOT_FOUND_MESSAGE "pkg-config lacks ${module}, or a library it needs" PARENT_SCOPE)
  elseif(NOT TARGET bloomgrid::${component})
    add_library(bloomgrid::${component} INTERFACE IMPORTED)
    target_link_libraries(bloomgrid::${component} INTERFACE PkgConfig::bloomgrid_${component})
    target_compile_features(bloomgrid::${component} INTERFACE cxx_std_20)
  endif()
endfunction()

bloomgrid_import(filter bloomgrid-filter)
if(NOT bloomgrid_FIND_COMPONENTS OR "client" IN_LIST bloomgrid_FIND_COMPONENTS)
  bloomgrid_import(client bloomgrid)
endif()
