#include "net/proxy.h"

#include <arpa/inet.h>

#include "base/text.h"

enum {
    ADDRESS_BITS = 128,
    IPV4_BITS = 32
};

struct place {
    const char *host, *port;
    struct in6_addr address; /* one of IPv4 is mapped into it */
    int bits;                /* 0 if the host is a name */
};

static struct place make_place(struct arena *arena, const char *host, const char *port)
{
    if (*host == '[')
        host = arena_strndup(arena, host + 1, strcspn(host + 1, "]"));
    struct place place = {host, port, .bits = 0};
    if (inet_pton(AF_INET6, host, &place.address) == 1)
        place.bits = ADDRESS_BITS;
    else if (inet_pton(AF_INET6, arena_printf(arena, "::ffff:%s", host), &place.address) == 1 &&
             strchr(host, '.'))
        place.bits = IPV4_BITS;
    return place;
}

/* HOST or HOST:PORT, in which an address of IPv6 has brackets if it has a port. */
static struct place parse_place(struct arena *arena, const char *text)
{
    const char *colon = strrchr(text, ':');
    if (!colon || (strchr(text, ':') != colon && colon[-1] != ']'))
        return make_place(arena, text, NULL);
    return make_place(arena, arena_strndup(arena, text, (size_t)(colon - text)), colon + 1);
}

static bool is_in_network(const struct place *target, const struct place *network, int64_t length)
{
    if (!target->bits || target->bits != network->bits || length < 0 || length > network->bits)
        return false;
    for (int bit = 0; bit < ADDRESS_BITS - network->bits + length; bit++)
        if ((target->address.s6_addr[bit / 8] ^ network->address.s6_addr[bit / 8]) &
            0x80 >> bit % 8)
            return false;
    return true;
}

/* "example.com" covers itself and what is under it; with "." or "*." before it, only the latter. */
static bool is_in_domain(const char *host, const char *domain)
{
    domain += text_starts_with(domain, "*.");
    if (!*domain || strlen(host) < strlen(domain))
        return false;
    const char *tail = host + strlen(host) - strlen(domain);
    return strcasecmp(tail, domain) == 0 && (*domain == '.' || tail == host || tail[-1] == '.');
}

static bool is_covered(struct arena *arena, const struct place *target, const char *rule)
{
    const char *slash = strchr(rule, '/');
    struct place place = parse_place(arena, arena_strndup(arena, rule, strcspn(rule, "/")));
    int64_t length = place.bits;
    if ((slash && !text_to_int(slash + 1, &length)) ||
        !text_equal(text_or(place.port, target->port), target->port))
        return false;
    if (place.bits || slash)
        return is_in_network(target, &place, length);
    return text_equal(rule, "*") || is_in_domain(target->host, place.host);
}

static const char *read_either(const char *upper, const char *lower)
{
    return text_or(getenv(upper), text_or(getenv(lower), NULL));
}

const char *proxy_from_environment(const char *scheme, const char *host, const char *port)
{
    const char *proxy = text_equal(scheme, "https") ? read_either("HTTPS_PROXY", "https_proxy")
                                                    : read_either("HTTP_PROXY", "http_proxy");
    if (!proxy || text_equal(host, "localhost"))
        return NULL;

    SCOPED(arena_free) struct arena arena = {0};
    struct place target = make_place(&arena, host, port);
    const char *exempt = text_or(read_either("NO_PROXY", "no_proxy"), "");
    struct texts rules =
        text_split(&arena, arena_printf(&arena, "127.0.0.0/8,::1,%s", exempt), ',');
    FOR_EACH (rule, rules)
        if (is_covered(&arena, &target, *rule))
            return NULL;
    return proxy;
}
