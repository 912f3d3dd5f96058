file(GLOB_RECURSE pmix_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.[ch])
brood_helper(brood-pmix "${pmix_sources}")
set_target_properties(brood-pmix PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

# brood-pmix runs on libpmix's event loop, so both must use the one shared libevent. Named first,
# it leaves nothing to be taken from the archive that the layers bring.
target_link_libraries(brood-pmix PRIVATE
  -Wl,--push-state,--no-as-needed ${SHARED_LIBEVENT} -Wl,--pop-state
  link process topology PkgConfig::PMIX PkgConfig::HWLOC ${CMAKE_DL_LIBS})
# The private headers of libpmix 4 name the public ones as include/NAME.
target_include_directories(brood-pmix SYSTEM PRIVATE ${PMIX_INCLUDEDIR}/..)

set_source_files_properties(brood/node/pmix_helper_env.c PROPERTIES
  COMPILE_DEFINITIONS BROOD_PMIX_LIBRARY_PATH="${BROOD_PMIX_LIBRARY_PATH}")
