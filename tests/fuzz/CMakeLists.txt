# All targets are in one program: `fuzz` under libFuzzer, and otherwise `fuzz_replay`.
file(GLOB targets CONFIGURE_DEPENDS targets/*.c)
add_library(fuzz_targets STATIC fuzz.c ${targets})
target_include_directories(fuzz_targets PUBLIC .)
target_compile_definitions(fuzz_targets PUBLIC FUZZ_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(fuzz_targets PUBLIC berth_scheduler berth_agent PRIVATE protocols)

# An object library, so that the ordinary build compiles it too.
add_library(fuzz_driver OBJECT driver.c mutate.c)
target_link_libraries(fuzz_driver PUBLIC fuzz_targets)

if(BERTH_FUZZ)
  add_executable(fuzz $<TARGET_OBJECTS:fuzz_driver>)
  target_link_libraries(fuzz PRIVATE fuzz_targets)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
else()
  add_executable(fuzz_replay replay.c)
  target_link_libraries(fuzz_replay PRIVATE fuzz_targets)
  add_test(NAME fuzz_seeds COMMAND fuzz_replay)
endif()
