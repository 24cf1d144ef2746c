/* What may be typed next on a command line. No cluster is asked, and no file is read. */
#pragma once

#include "base/text.h"

/* `words` follow the program's name, and the last is the one being typed. Answers as kubectl asks
 * of a plugin: lines of "WORD" or "WORD<tab>MEANING", then ":N", which says whether the shell
 * should add files. After "--flag=", a WORD is the value alone. */
void candidates_print(struct texts words);
