cmake_minimum_required(VERSION 3.18)
project(berth VERSION 0.1.0 LANGUAGES C CXX)

option(BERTH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(BERTH_WERROR "Treat warnings as errors" OFF)
option(BERTH_TESTS "Build the unit tests" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# No NDEBUG in any build: a scheduler whose books are wrong must stop, not bind.
add_compile_definitions(_GNU_SOURCE BERTH_VERSION="${PROJECT_VERSION}")
add_compile_options(-g -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
if(BERTH_WERROR)
  add_compile_options(-Werror)
endif()
if(BERTH_SANITIZE)
  add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
else()
  add_compile_options(-O2)
endif()

find_package(PkgConfig REQUIRED)
find_package(simdjson REQUIRED)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl)
pkg_check_modules(event REQUIRED IMPORTED_TARGET libevent_core libevent_extra libevent_openssl)
pkg_check_modules(crypto REQUIRED IMPORTED_TARGET libcrypto)
pkg_check_modules(ssl REQUIRED IMPORTED_TARGET libssl libcrypto)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
pkg_check_modules(protobuf REQUIRED IMPORTED_TARGET libprotobuf-c)
find_package(Threads REQUIRED)

include(cmake/layer.cmake)
include(cmake/protocols.cmake)
berth_layer(base)
berth_layer(format USES base LINKS simdjson::simdjson PkgConfig::yaml PkgConfig::zlib
                                   PkgConfig::zstd)
berth_layer(model USES format)
berth_layer(engine USES model)
berth_layer(control USES engine)
berth_layer(explain USES engine)
berth_layer(net USES base LINKS PkgConfig::event PkgConfig::ssl PkgConfig::curl PkgConfig::nghttp2
                                 PkgConfig::protobuf Threads::Threads)
berth_layer(kube USES net format LINKS PkgConfig::crypto)
berth_layer(scheduler USES control explain kube LINKS protocols)
berth_layer(gpu USES model LINKS ${CMAKE_DL_LIBS})
berth_layer(agent USES gpu engine kube LINKS protocols)
berth_layer(operator USES model kube)
berth_layer(cli USES scheduler agent operator)

add_executable(berth src/main.c)
target_link_libraries(berth PRIVATE berth_cli)

include(cmake/limiter.cmake)

if(BERTH_TESTS)
  enable_testing()
  add_subdirectory(tests/sim)
  add_subdirectory(tests/unit)
endif()
