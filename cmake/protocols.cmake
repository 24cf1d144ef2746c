# The library `protocols`: C for the messages in src/agent/kubelet/*.proto.
find_program(PROTOC_C protoc-c REQUIRED)

set(source_dir ${PROJECT_SOURCE_DIR}/src/agent/kubelet)
set(output_dir ${PROJECT_BINARY_DIR}/protocols)
file(MAKE_DIRECTORY ${output_dir})
file(GLOB definitions CONFIGURE_DEPENDS ${source_dir}/*.proto)

add_library(protocols STATIC)
foreach(definition ${definitions})
  get_filename_component(name ${definition} NAME_WE)
  add_custom_command(OUTPUT ${output_dir}/${name}.pb-c.c ${output_dir}/${name}.pb-c.h
                     COMMAND ${PROTOC_C} --c_out=${output_dir} -I${source_dir} ${definition}
                     DEPENDS ${definition})
  target_sources(protocols PRIVATE ${output_dir}/${name}.pb-c.c)
endforeach()
target_include_directories(protocols SYSTEM PUBLIC ${output_dir})
target_link_libraries(protocols PUBLIC PkgConfig::protobuf)
