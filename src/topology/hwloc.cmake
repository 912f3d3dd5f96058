brood_module(topology-module ${CMAKE_CURRENT_LIST_DIR}/hwloc/module.c PkgConfig::HWLOC)
set_target_properties(topology-module PROPERTIES OUTPUT_NAME topology)
# It needs the generated headers, and none of the code.
target_include_directories(topology-module SYSTEM PRIVATE
  $<TARGET_PROPERTY:schema,INTERFACE_INCLUDE_DIRECTORIES>)
add_dependencies(topology-module schema)
add_dependencies(topology topology-module)

add_executable(brood-topology ${CMAKE_CURRENT_LIST_DIR}/hwloc/export.c)
brood_target(brood-topology)
target_link_libraries(brood-topology PRIVATE PkgConfig::HWLOC)
set_target_properties(brood-topology PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${BROOD_LIBEXEC})
