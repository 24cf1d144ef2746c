/* /healthz, /readyz and /metrics. Their context is the daemon. */
#pragma once

#include "net/http_server.h"

extern const struct http_route PAGES[];
