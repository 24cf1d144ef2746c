/* Who may read the page's data. Any user of the machine can reach loopback, and so can any site
 * that is open in a browser there, under a name of its own that it points at 127.0.0.1. */
#pragma once

#include "net/http_server.h"

struct gate {
    char token[33];
    const char *address; /* HOST:PORT, at which the server listens */
};

int gate_make_token(struct gate *gate, struct error *err);

/* Whether its Host names this machine, and its Origin, if it has one, is the page's own. The port
 * may be any, as it is through `ssh -L`. */
bool gate_is_local(const struct gate *gate, const struct http_call *call);

bool gate_has_token(const struct gate *gate, const struct http_call *call);
