/* A server's certificate with an authority of its own. The authority's key signs once and is
 * thrown away, so trusting it trusts nothing else. */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct certificate {
    const char *authority_pem, *pem, *key_pem;
};

/* `names` are host names and IP addresses, at least one. The texts live in the arena. */
int certificate_make(struct arena *arena, struct texts names, int64_t now_ms, int64_t lifetime_ms,
                     struct certificate *ret, struct error *err);

/* When it ends; or 0 if a part is damaged, the parts do not belong together, or a name is not
 * covered. */
int64_t certificate_expiry_ms(const struct certificate *certificate, struct texts names);

/* For the rest of this folder. The caller frees the result, which is NULL if `pem` is damaged. */
struct x509_st *certificate_parse(const char *pem);
struct evp_pkey_st *certificate_parse_key(const char *pem);
