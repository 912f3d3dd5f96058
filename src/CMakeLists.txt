# From the bottom up. A layer includes only headers of the layers that stand before it.
brood_layer(base dep::event_core ${CMAKE_DL_LIBS})
# stb_ds shifts into the sign bit when it hashes.
set_source_files_properties(base/containers.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=undefined)
add_subdirectory(schema)
brood_layer(formats schema)
brood_layer(model formats)
brood_layer(topology model)
brood_layer(link schema)
brood_module(tls link/tls/tls.c PkgConfig::OPENSSL)

file(GLOB subprojects CONFIGURE_DEPENDS */*.cmake)
foreach(subproject ${subprojects})
  include(${subproject})
endforeach()
