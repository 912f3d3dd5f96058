find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_program(PROTOC_C protoc-c REQUIRED)

set(cache $ENV{XDG_CACHE_HOME})
if(NOT cache)
  set(cache $ENV{HOME}/.cache)
endif()
set(BROOD_CACHE ${cache}/brood CACHE PATH "Where the libraries that are built from source are kept")

# Sets `libraries` to the prefix of a set of scripts/build-libraries.
function(brood_build_libraries set)
  set(script ${PROJECT_SOURCE_DIR}/scripts/build-libraries)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  execute_process(COMMAND env CC=${CMAKE_C_COMPILER} ${script} ${BROOD_CACHE} ${set}
    OUTPUT_VARIABLE prefix OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "scripts/build-libraries has failed")
  endif()
  set(libraries ${prefix} PARENT_SCOPE)
  install(DIRECTORY ${prefix}/licences DESTINATION share/doc/brood)
endfunction()

brood_build_libraries(stb_ds)
set(STB_INCLUDE ${libraries}/include)

add_library(dep::dw INTERFACE IMPORTED GLOBAL)
if(BROOD_PORTABLE)
  brood_build_libraries(elfutils)
  target_include_directories(dep::dw INTERFACE ${libraries}/include)
  foreach(name dw elf eu z)
    target_link_libraries(dep::dw INTERFACE ${libraries}/lib/lib${name}.a)
  endforeach()
else()
  pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw>=0.170)
  target_link_libraries(dep::dw INTERFACE PkgConfig::LIBDW)
endif()

if(BROOD_PORTABLE)
  brood_build_libraries(all)
  set(ENV{PKG_CONFIG_LIBDIR} ${libraries}/lib/pkgconfig)
  unset(ENV{PKG_CONFIG_PATH})
endif()

# Only the helpers link these, so that a job which needs none of them does not load them.
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2.1)
pkg_check_modules(OPENSSL REQUIRED IMPORTED_TARGET openssl>=1.1.1)

# Defines dep::NAME. Each shared library costs every launch about 0.1 ms, so the archive is taken
# where the system has one.
function(brood_small_dependency name module)
  pkg_check_modules(${name} REQUIRED ${module})
  set(names ${name})
  if(BROOD_STATIC_DEPS)
    list(PREPEND names lib${name}.a)
  endif()
  find_library(${name}_LIBRARY NAMES ${names} HINTS ${${name}_LIBRARY_DIRS} REQUIRED)
  add_library(dep::${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(dep::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES "${${name}_INCLUDE_DIRS}")
endfunction()

brood_small_dependency(event_core libevent_core>=2.1)
brood_small_dependency(protobuf-c libprotobuf-c>=1.3)
brood_small_dependency(jansson jansson>=2.11)
brood_small_dependency(event_pthreads libevent_pthreads>=2.1)

# brood-pmix uses the private structures of libpmix, which change with most releases. So every
# build has the same one, and no variable or upgrade of the system can put another in its place.
if(NOT BROOD_PORTABLE)
  brood_build_libraries(pmix)
endif()
set(PMIX_VERSION 5.0.7)
file(CREATE_LINK ${libraries} ${PROJECT_BINARY_DIR}/pmix SYMBOLIC) # for the tests
add_library(dep::pmix STATIC IMPORTED GLOBAL)
set_target_properties(dep::pmix PROPERTIES IMPORTED_LOCATION ${libraries}/lib/libpmix.a)
target_include_directories(dep::pmix INTERFACE ${libraries}/include ${libraries}/include/pmix)
target_link_libraries(dep::pmix INTERFACE
  dep::event_pthreads dep::event_core PkgConfig::HWLOC PkgConfig::ZLIB Threads::Threads m util)
if(NOT BROOD_PORTABLE)
  # Unlike a RUNPATH, this comes before the $LD_LIBRARY_PATH of an MPI library's module.
  pkg_get_variable(hwloc_folder hwloc libdir)
  target_link_options(dep::pmix INTERFACE LINKER:--disable-new-dtags,-rpath,${hwloc_folder})
endif()
