# The layout is fixed, not GNUInstallDirs': brood finds its helpers at ../libexec/brood.
install(TARGETS brood DESTINATION bin)
# The helpers are the programs that brood_helper() puts in libexec.
get_directory_property(targets DIRECTORY src BUILDSYSTEM_TARGETS)
foreach(target ${targets})
  get_target_property(folder ${target} RUNTIME_OUTPUT_DIRECTORY)
  if(folder STREQUAL BROOD_LIBEXEC)
    install(TARGETS ${target} DESTINATION libexec/brood)
  endif()
endforeach()
install(DIRECTORY ${BROOD_LIBEXEC}/bin DESTINATION libexec/brood)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share DESTINATION .)
install(DIRECTORY docs examples DESTINATION share/doc/brood)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/brood)
install(FILES LICENSE DESTINATION share/doc/brood RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The brood maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "launcher and persistent runtime for MPI jobs")
set(CPACK_PACKAGE_DESCRIPTION "brood starts parallel jobs on one machine, an ssh cluster or a Slurm
allocation, and looks after the jobs that they spawn. It runs programs built
with Open MPI, MPICH, MVAPICH or Intel MPI.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openssh-client)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME brood-${PROJECT_VERSION})
set(CPACK_VERBATIM_VARIABLES ON)
string(REGEX REPLACE "[][.+*?^$()|]" "\\\\\\0" source_pattern "${PROJECT_SOURCE_DIR}")
set(CPACK_SOURCE_IGNORE_FILES
  "^${source_pattern}/(build[^/]*|\\.git|\\.[a-z]+_cache)(/|$)" "/__pycache__/")
include(CPack)
