# For the release build, whatever the toolchain's defaults. The limiter gets the same: all that these
# ask of glibc is older than 2.17.
include(CheckPIESupported)
check_pie_supported()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong
                    -fstack-clash-protection)
add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack)
