#include "model/numa/fingerprint.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/vec.h"
#include "base/xxh64.h"

static uint64_t hash_pod(struct pod_name pod)
{
    return xxh64(pod.name, strlen(pod.name), xxh64(pod.namespace, strlen(pod.namespace), 0));
}

static int compare_hashes(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

struct fingerprint fingerprint_pods(const struct pod_name *pods, size_t count)
{
    AUTO_VEC VEC(uint64_t) hashes = {0};
    VEC_RESERVE(hashes, count);
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(hashes, hash_pod(pods[i]));
    SORT(hashes, compare_hashes);
    FOR_EACH (hash, hashes)
        *hash = htole64(*hash);

    struct fingerprint fingerprint;
    snprintf(fingerprint.text, sizeof(fingerprint.text), FINGERPRINT_PREFIX "%016" PRIx64,
             xxh64(hashes.items, count * sizeof(*hashes.items), 0));
    return fingerprint;
}
