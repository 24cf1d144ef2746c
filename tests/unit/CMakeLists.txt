# Each LAYER/test_NAME.c is a cmocka program that sees its layer, those below it, and support/.
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB helpers CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${helpers})
target_include_directories(test_support PUBLIC support)
target_compile_definitions(test_support PUBLIC FORMATS="${PROJECT_SOURCE_DIR}/tests/formats")
target_link_libraries(test_support PUBLIC berth_model PkgConfig::cmocka PRIVATE berth_engine)

file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source ${programs})
  string(REGEX MATCH "^(.*)/test_(.*)\\.c$" matched ${source})
  set(layer ${CMAKE_MATCH_1})
  set(name ${layer}_${CMAKE_MATCH_2})
  add_executable(test_${name} ${source})
  target_link_libraries(test_${name} PRIVATE berth_${layer} test_support)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()
