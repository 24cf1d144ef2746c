# Builds the files of web/ into the program, as the table in src/cli/ui/assets.h.
# Included, this adds a rule that runs it again as a script, with WEB and OUTPUT set.
set(web_patterns *.html *.css *.js *.svg)

if(NOT CMAKE_SCRIPT_MODE_FILE)
  list(TRANSFORM web_patterns PREPEND ${PROJECT_SOURCE_DIR}/web/)
  file(GLOB web_files CONFIGURE_DEPENDS ${web_patterns})
  if(NOT EXISTS ${PROJECT_SOURCE_DIR}/web/index.html)
    message(FATAL_ERROR "web/index.html is missing, so `berth ui` would have no page")
  endif()

  # It changes when a file goes, which the times of the others do not show.
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/web/names CONTENT "${web_files}")
  add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/web/assets.c
                     COMMAND ${CMAKE_COMMAND} -DWEB=${PROJECT_SOURCE_DIR}/web
                             -DOUTPUT=${PROJECT_BINARY_DIR}/web/assets.c
                             -P ${CMAKE_CURRENT_LIST_FILE}
                     DEPENDS ${web_files} ${PROJECT_BINARY_DIR}/web/names ${CMAKE_CURRENT_LIST_FILE}
                     VERBATIM)
  target_sources(berth_cli PRIVATE ${PROJECT_BINARY_DIR}/web/assets.c)
  return()
endif()

list(TRANSFORM web_patterns PREPEND ${WEB}/)
file(GLOB names RELATIVE ${WEB} ${web_patterns})
set(source "#include \"cli/ui/assets.h\"\n\nconst struct asset ASSETS[] = {\n")
foreach(name ${names})
  if(NOT name MATCHES "^[A-Za-z0-9._-]+$")
    message(FATAL_ERROR "web/${name}: a name may have only letters, digits, '.', '_' and '-'")
  endif()
  file(READ ${WEB}/${name} digits HEX)
  file(SIZE ${WEB}/${name} size)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
  string(APPEND source "    {\"${name}\", (const unsigned char[]){${bytes}0}, ${size}},\n")
endforeach()
file(WRITE ${OUTPUT} "${source}    {0},\n};\n")
