#include "scheduler/rest/rest.h"

const struct http_route REST_ROUTES[] = {{0}};
