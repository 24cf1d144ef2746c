# libberth-limit.so is preloaded into other people's programs, in images older than this machine.
file(GLOB limiter_sources CONFIGURE_DEPENDS src/limiter/*.c)
add_library(berth-limit MODULE ${limiter_sources})

# No sanitizer's runtime is there to link to, and link-time optimisation cannot see into assembly.
target_compile_options(berth-limit PRIVATE -O2 -fno-sanitize=all -fno-lto -fvisibility=hidden)
target_link_options(berth-limit PRIVATE -fno-sanitize=all
                    LINKER:-Bsymbolic,-z,defs,-z,now,-z,nodelete)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(oldest_glibc GLIBC_2.17)
else()
  set(oldest_glibc GLIBC_2.2.5)
endif()
target_compile_definitions(berth-limit PRIVATE OLDEST_GLIBC="${oldest_glibc}")

# glibc 2.34 moved some functions into libc and gave them new versions. An old loader wants both the
# old version and the old library, so the limiter links to an outline of that library. It is used
# only for linking.
function(limiter_link_as_of_old name soversion)
  set(stem ${PROJECT_BINARY_DIR}/outlines/${name})
  list(TRANSFORM ARGN REPLACE ".+" "void \\0(void) {}" OUTPUT_VARIABLE definitions)
  list(JOIN definitions "\n" source)
  file(GENERATE OUTPUT ${stem}.c CONTENT "${source}\n")
  file(GENERATE OUTPUT ${stem}.map CONTENT "${oldest_glibc} { global: *; };\n")

  add_library(outline_${name} SHARED ${stem}.c)
  set_target_properties(outline_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${soversion}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/outlines)
  target_compile_options(outline_${name} PRIVATE -w -fno-sanitize=all)
  target_link_options(outline_${name} PRIVATE -fno-sanitize=all LINKER:--version-script=${stem}.map)
  target_link_libraries(berth-limit PRIVATE outline_${name})
endfunction()

limiter_link_as_of_old(dl 2 dladdr dlerror dlopen dlvsym)
limiter_link_as_of_old(pthread 0 pthread_once)
set_target_properties(berth-limit PROPERTIES SKIP_BUILD_RPATH ON)
