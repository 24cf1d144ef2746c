#include "cli/ui/gate.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#include "base/text.h"

#define BEARER "Bearer "
#define SCHEME "http://"

int gate_make_token(struct gate *gate, struct error *err)
{
    uint64_t parts[2];
    if (getrandom(parts, sizeof(parts), 0) != sizeof(parts))
        return error_from_errno(err, "cannot make a token");
    snprintf(gate->token, sizeof(gate->token), "%016" PRIx64 "%016" PRIx64, parts[0], parts[1]);
    return 0;
}

/* Of HOST or HOST:PORT. */
static size_t name_length(const char *host)
{
    const char *colon = strrchr(host, ':');
    bool has_port = colon && colon[1 + strspn(colon + 1, "0123456789")] == '\0';
    return has_port ? (size_t)(colon - host) : strlen(host);
}

bool gate_is_local(const struct gate *gate, const struct http_call *call)
{
    if (!call->host || (call->origin && !(text_starts_with(call->origin, SCHEME) &&
                                          text_equal(call->origin + strlen(SCHEME), call->host))))
        return false;
    size_t length = name_length(call->host);
    for (const char *const *own = WORDS(gate->address, "localhost", "127.0.0.1", "[::1]"); *own;
         own++)
        if (length == name_length(*own) && strncasecmp(call->host, *own, length) == 0)
            return true;
    return false;
}

bool gate_has_token(const struct gate *gate, const struct http_call *call)
{
    const char *given = text_or(call->authorization, "");
    size_t length = strlen(gate->token);
    if (strncasecmp(given, BEARER, strlen(BEARER)) != 0 || strlen(given) != strlen(BEARER) + length)
        return false;

    volatile int difference = 0; /* so that its time does not tell how much was right */
    for (size_t i = 0; i < length; i++)
        difference |= given[strlen(BEARER) + i] ^ gate->token[i];
    return difference == 0;
}
