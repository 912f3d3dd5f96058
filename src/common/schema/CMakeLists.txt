file(GLOB protos CONFIGURE_DEPENDS *.proto)
set(generated_dir ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_dir})
set(generated)
foreach(proto ${protos})
  get_filename_component(name ${proto} NAME_WE)
  list(APPEND generated ${generated_dir}/${name}.pb-c.c ${generated_dir}/${name}.pb-c.h)
endforeach()
add_custom_command(OUTPUT ${generated} DEPENDS ${protos}
  COMMAND ${PROTOC_C} -I${CMAKE_CURRENT_SOURCE_DIR} --c_out=${generated_dir} ${protos})

# Two builds can work together only if they have the same messages and release, so the version of
# the protocol is a digest of those. Comments and spacing do not count.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${protos})
set(messages ${PROJECT_VERSION})
foreach(proto ${protos})
  file(READ ${proto} text)
  string(REGEX REPLACE "//[^\n]*|[ \n]" "" text "${text}")
  string(APPEND messages "${text}")
endforeach()
string(SHA256 digest "${messages}")
string(SUBSTRING ${digest} 0 6 digest)
file(CONFIGURE OUTPUT ${generated_dir}/protocol.h CONTENT "#define PROTOCOL_DIGEST 0x${digest}\n")

brood_layer(common/schema base dep::protobuf-c)
target_sources(schema PRIVATE ${generated})
target_include_directories(schema SYSTEM PUBLIC ${generated_dir})
