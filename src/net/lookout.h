/* Notices files that come and go in some directories. Drafts, named *.tmp, do not count: one that
 * fails on a full disk would otherwise start the next at once. */
#pragma once

#include "net/loop.h"

struct lookout;

struct lookout *lookout_new(struct loop *loop, loop_callback *on_change, void *context);
void lookout_free(struct lookout *lookout);

/* Best effort: the directory may be absent or be replaced, and the kernel's watches may be used up.
 * So call it again now and then, and look for yourself too. */
void lookout_add(struct lookout *lookout, const char *directory);
