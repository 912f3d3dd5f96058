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

brood_layer(schema base dep::protobuf-c)
target_sources(schema PRIVATE ${generated})
target_include_directories(schema SYSTEM PUBLIC ${generated_dir})
