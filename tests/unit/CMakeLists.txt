pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# tests/unit/LAYER/NAME.c is one program, linked with that layer and all below it.
file(GLOB sources CONFIGURE_DEPENDS */*.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  get_filename_component(folder ${source} DIRECTORY)
  get_filename_component(layer ${folder} NAME)
  add_executable(${layer}-${name} ${source})
  brood_target(${layer}-${name})
  target_include_directories(${layer}-${name} PRIVATE .)
  target_link_libraries(${layer}-${name} ${layer} PkgConfig::CMOCKA)
  # One folder down, like build/bin, so that the helpers are found.
  set_target_properties(${layer}-${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
  add_test(NAME ${layer}/${name} COMMAND ${layer}-${name})
endforeach()
