file(GLOB cli_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.[ch])
list(FILTER cli_sources EXCLUDE REGEX "/main\\.c$")
add_library(cli STATIC ${cli_sources})
brood_target(cli)
target_link_libraries(cli PUBLIC formats)

if(TARGET client)
  add_executable(brood cli/main.c)
  brood_target(brood)
  target_link_libraries(brood PRIVATE cli client)
  set_target_properties(brood PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${BROOD_BIN})
endif()

# In a folder of their own, so that CMake's FindMPI meets them only when asked to.
file(MAKE_DIRECTORY ${BROOD_LIBEXEC}/bin)
foreach(name mpiexec mpirun)
  file(CREATE_LINK ../../../bin/brood ${BROOD_LIBEXEC}/bin/${name} SYMBOLIC)
endforeach()
