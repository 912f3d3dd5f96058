cmake_minimum_required(VERSION 3.18)
project(brood VERSION 0.1.0 LANGUAGES C)

option(BROOD_WERROR "Treat compiler warnings as errors" OFF)
option(BROOD_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(BROOD_STATIC_DEPS "Link brood for a quick start: statically, where the system has the archives" ON)
option(BROOD_TESTS "Build the unit tests" OFF)
option(BROOD_FUZZ "Build the libFuzzer programs, with sanitizers; needs clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_definitions(_GNU_SOURCE BROOD_VERSION="${PROJECT_VERSION}")
add_compile_options(-fstack-protector-strong -ffunction-sections -fdata-sections
  -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(BROOD_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(BROOD_SANITIZE OR BROOD_FUZZ)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

# The programs find their helpers relative to themselves, so the build tree is laid out like an
# installed one: build/bin/brood and build/libexec/brood/. build/brood is a link to the former.
set(BROOD_BIN ${PROJECT_BINARY_DIR}/bin)
set(BROOD_LIBEXEC ${PROJECT_BINARY_DIR}/libexec/brood)
file(CREATE_LINK bin/brood ${PROJECT_BINARY_DIR}/brood SYMBOLIC)

add_subdirectory(src)
include(cmake/Packaging.cmake)
enable_testing()
if(BROOD_TESTS)
  add_subdirectory(tests/unit)
endif()
if(BROOD_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
