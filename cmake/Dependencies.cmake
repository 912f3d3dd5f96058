find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_program(PROTOC_C protoc-c REQUIRED)
find_path(STB_INCLUDE stb_ds.h PATH_SUFFIXES stb REQUIRED)

# Only the helpers link these, so that a job which needs none of them does not load them.
pkg_check_modules(PMIX REQUIRED IMPORTED_TARGET pmix>=4.2)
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

# Where brood-pmix finds what it is linked with, for node/pmix_helper_env.c. The system's folders
# come last, as they may hold another version of a library that lies elsewhere.
function(brood_folders_of result)
  set(folders)
  list(FILTER ARGN INCLUDE REGEX "^/")
  foreach(library ${ARGN})
    get_filename_component(library ${library} REALPATH)
    get_filename_component(folder ${library} DIRECTORY)
    list(APPEND folders ${folder})
  endforeach()
  set(${result} ${folders} PARENT_SCOPE)
endfunction()

find_library(SHARED_LIBEVENT event_core HINTS ${event_core_LIBRARY_DIRS} REQUIRED)
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libc.so
  OUTPUT_VARIABLE libc OUTPUT_STRIP_TRAILING_WHITESPACE)
brood_folders_of(system_folder ${libc})
brood_folders_of(folders ${PMIX_LINK_LIBRARIES} ${HWLOC_LINK_LIBRARIES} ${SHARED_LIBEVENT})
list(REMOVE_ITEM folders ${system_folder})
list(APPEND folders ${system_folder})
list(REMOVE_DUPLICATES folders)
list(JOIN folders : BROOD_PMIX_LIBRARY_PATH)
