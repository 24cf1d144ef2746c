/* The proxy that the environment names, by the rules of Go and so of kubectl. libcurl's differ: it
 * reads ALL_PROXY, and knows neither "*.example.com" nor ports in NO_PROXY. */
#pragma once

/* The three are as in a URL. NULL for none. */
const char *proxy_from_environment(const char *scheme, const char *host, const char *port);
