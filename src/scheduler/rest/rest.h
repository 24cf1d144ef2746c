/* The read-only part of YuniKorn's REST API, under /ws/v1. Its context is the daemon. */
#pragma once

#include "net/http_server.h"

extern const struct http_service REST_SERVICE;
