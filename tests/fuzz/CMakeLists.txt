# tests/fuzz/NAME.c becomes the libFuzzer program fuzz-NAME, and a test that runs it for seconds.
#   CC=clang cmake -S . -B build-fuzz -DBROOD_FUZZ=ON && cmake --build build-fuzz --target fuzzers
# Its first inputs are the files in tests/fuzz/seeds/NAME, if there are any.
set(BROOD_FUZZ_SECONDS 5 CACHE STRING "How long ctest runs each fuzzer")

# All layers, of which the linker takes what a program needs.
get_directory_property(targets DIRECTORY ${PROJECT_SOURCE_DIR}/src BUILDSYSTEM_TARGETS)
foreach(target ${targets})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL STATIC_LIBRARY)
    list(APPEND layers ${target})
  endif()
endforeach()

add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz-${name} ${source})
  brood_target(fuzz-${name})
  target_link_libraries(fuzz-${name} ${layers})
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz-${name})

  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/corpus/${name})
  file(GLOB seeds seeds/${name})
  add_test(NAME fuzz/${name}
    COMMAND fuzz-${name} -max_total_time=${BROOD_FUZZ_SECONDS} -timeout=10 corpus/${name} ${seeds})
endforeach()
