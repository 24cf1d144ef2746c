/* Opening a URL that holds a secret. Other users can read a program's arguments, so the browser is
 * given a file of the user's own, which leads on to the URL. */
#pragma once

#include "base/error.h"

struct browser_launch {
    char *path; /* of that file, or NULL */
};

/* Whether the user is at a terminal on a desktop. */
bool browser_is_at_hand(void);

/* With $BROWSER, or else xdg-open. It is not waited for. `url` must need no escapes in HTML. */
int browser_open(struct browser_launch *launch, const char *url, struct error *err);

/* Removes the file. The browser stays. */
void browser_launch_free(struct browser_launch *launch);
