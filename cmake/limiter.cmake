# libberth-limit.so is preloaded into other people's programs, in images older than this machine.
file(GLOB limiter_sources CONFIGURE_DEPENDS src/limiter/*.c)
add_library(berth-limit MODULE ${limiter_sources})

# No sanitizer's runtime is there to link to. The assembly and the symbol versions do not survive
# link-time optimisation.
target_compile_options(berth-limit PRIVATE -O2 -fno-sanitize=all -fno-lto -fvisibility=hidden)
target_link_options(berth-limit PRIVATE -fno-sanitize=all
                    LINKER:-Bsymbolic,-z,defs,-z,now,-z,nodelete)

# Before glibc 2.34 these two hold dlopen and the mutexes, and the host may not have loaded them.
target_link_libraries(berth-limit PRIVATE -Wl,--no-as-needed -l:libdl.so.2 -l:libpthread.so.0)
