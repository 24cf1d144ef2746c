# The simulated cluster, which the tests of control share, and the program that runs it with faults.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(test_world STATIC ${sources})
target_include_directories(test_world PUBLIC .)
target_link_libraries(test_world PUBLIC berth_control test_support)

add_executable(sim main.c)
target_link_libraries(sim PRIVATE test_world)
add_test(NAME sim COMMAND sim)
