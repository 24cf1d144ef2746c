# berth_layer(NAME [USES layers...] [LINKS libraries...])
#
# Builds src/NAME as the library berth_NAME. Its include path holds a link to its own folder and
# those of the layers that it uses, so an #include that points up or sideways does not compile.
function(berth_layer name)
  cmake_parse_arguments(LAYER "" "" "USES;LINKS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.c src/${name}/*.cpp)
  add_library(berth_${name} STATIC ${sources})

  set(view ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${name} ${view}/${name} SYMBOLIC)
  target_include_directories(berth_${name} PUBLIC ${view})

  list(TRANSFORM LAYER_USES PREPEND berth_)
  target_link_libraries(berth_${name} PUBLIC ${LAYER_USES} PRIVATE ${LAYER_LINKS})
endfunction()
