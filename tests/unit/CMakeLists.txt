# Each LAYER/test_NAME.c is a cmocka program that sees its layer and those below. The other files
# in LAYER/ are helpers, shared with the tests of the layers above.
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source ${programs})
  string(REGEX MATCH "^(.*)/test_(.*)\\.c$" matched ${source})
  set(layer ${CMAKE_MATCH_1})
  set(name ${layer}_${CMAKE_MATCH_2})
  add_executable(test_${name} ${source})
  target_include_directories(test_${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(test_${name} PRIVATE berth_${layer} PkgConfig::cmocka)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()
