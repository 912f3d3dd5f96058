set(BROOD_WARNINGS -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
  -Wvla -Wundef -Wno-unused-parameter -Wno-missing-field-initializers)
if(BROOD_WERROR)
  list(APPEND BROOD_WARNINGS -Werror)
endif()

# Gives TARGET the project's warnings and include paths.
function(brood_target target)
  target_compile_options(${target} PRIVATE ${BROOD_WARNINGS})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(${target} SYSTEM PUBLIC ${STB_INCLUDE})
endfunction()

# brood_layer(NAME LIBRARY...): the files of src/NAME as one library, above the ones named.
function(brood_layer name)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.[ch])
  add_library(${name} STATIC ${sources})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  brood_target(${name})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# brood_module(NAME SOURCE LIBRARY...): code that brood loads with module_load() on first need.
function(brood_module name source)
  add_library(${name} MODULE ${source})
  brood_target(${name})
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${BROOD_LIBEXEC})
endfunction()
