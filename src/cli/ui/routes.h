/* What `berth ui` serves: the page's files to any local caller, and its data for the token. */
#pragma once

#include "cli/ui/board.h"
#include "cli/ui/gate.h"
#include "cli/ui/rounds.h"

struct site {
    struct gate gate;
    struct board board;
    struct rounds rounds;
};

/* Its context is a site. */
extern const struct http_service UI_SERVICE;
