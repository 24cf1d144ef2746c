# The library `protocols`: C for the messages in the .proto files under src.
find_program(PROTOC_C protoc-c REQUIRED)

set(output_dir ${PROJECT_BINARY_DIR}/protocols)
file(MAKE_DIRECTORY ${output_dir})
file(GLOB_RECURSE definitions CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.proto)

add_library(protocols STATIC)
foreach(definition ${definitions})
  get_filename_component(name ${definition} NAME_WE)
  get_filename_component(source_dir ${definition} DIRECTORY)
  add_custom_command(OUTPUT ${output_dir}/${name}.pb-c.c ${output_dir}/${name}.pb-c.h
                     COMMAND ${PROTOC_C} --c_out=${output_dir} -I${source_dir} ${definition}
                     DEPENDS ${definition})
  target_sources(protocols PRIVATE ${output_dir}/${name}.pb-c.c)
endforeach()
target_include_directories(protocols SYSTEM PUBLIC ${output_dir})
target_link_libraries(protocols PUBLIC PkgConfig::protobuf)
