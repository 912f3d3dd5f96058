set(BROOD_WARNINGS -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
  -Wvla -Wundef -Wno-unused-parameter -Wno-missing-field-initializers)
if(BROOD_WERROR)
  list(APPEND BROOD_WARNINGS -Werror)
endif()

# Gives TARGET the project's warnings and include paths.
function(brood_target target)
  target_compile_options(${target} PRIVATE ${BROOD_WARNINGS})
  target_include_directories(${target} PUBLIC
    ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/src/common ${PROJECT_SOURCE_DIR}/src/brood)
  target_include_directories(${target} SYSTEM PUBLIC ${STB_INCLUDE})
endfunction()

# brood_layer(FOLDER LIBRARY...): the files of src/FOLDER, less main.c, as a library above those
# named. It is called by the folder's last word.
function(brood_layer folder)
  string(REGEX REPLACE ".*[/-]" "" name ${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.[ch])
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(${name} STATIC ${sources})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  brood_target(${name})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# brood_helper(NAME SOURCES LIBRARY...): a program that brood starts on first need.
function(brood_helper name sources)
  add_executable(${name} ${sources})
  brood_target(${name})
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_link_options(${name} PRIVATE LINKER:--gc-sections)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${BROOD_LIBEXEC})
endfunction()
