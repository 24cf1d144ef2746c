/* The share comes from the first of three places that sets a limit: the file
 * beside the library, the environment, and the environment of the container's
 * first process. */
#include "share.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

struct settings {
    bool sets_a_limit;
    bool names_card[MOST_CARDS];
    uint64_t fallback_bytes;
    struct share share;
};

const struct share *_Atomic share_loaded;
static struct settings settings;
static const char *_Atomic library_path;

/* These return what follows, or NULL if `text` does not begin so. */
static const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static const char *after_number(const char *text, uint64_t *ret)
{
    const char *end = text;
    for (*ret = 0; *end >= '0' && *end <= '9'; end++)
        *ret = size_add(size_multiply(*ret, 10), (uint64_t)(*end - '0'));
    return end > text ? end : NULL;
}

static bool parse_size(const char *text, uint64_t *ret_bytes)
{
    static const char units[] = "kKmMgG";
    uint64_t number;
    const char *suffix = after_number(text, &number);
    if (!suffix)
        return false;
    const char *unit = *suffix ? strchr(units, *suffix) : NULL;
    if (*suffix && (!unit || suffix[1]))
        return false;
    *ret_bytes = size_multiply(number, unit ? UINT64_C(1024) << (unit - units) / 2 * 10 : 1);
    return true;
}

/* `text` is "=SIZE" or "_CARD=SIZE". */
static bool set_memory(const char *text)
{
    if (*text == '=')
        return parse_size(text + 1, &settings.fallback_bytes);
    uint64_t card;
    const char *value = *text == '_' ? after_number(text + 1, &card) : NULL;
    if (!value || *value != '=' || card >= MOST_CARDS)
        return false;
    settings.names_card[card] = parse_size(value + 1, &settings.share.memory_bytes[card]);
    return settings.names_card[card];
}

static bool set_compute(const char *text)
{
    uint64_t percent;
    const char *rest = after_number(text, &percent);
    if (!rest || *rest)
        return false;
    settings.share.compute_percent = percent < 100 ? (unsigned)percent : 0;
    return true;
}

static void apply(const char *variable)
{
    const char *memory = after_prefix(variable, "CUDA_DEVICE_MEMORY_LIMIT");
    const char *compute = after_prefix(variable, "CUDA_DEVICE_SM_LIMIT=");
    const char *path = after_prefix(variable, "CUDA_DEVICE_MEMORY_SHARED_CACHE=");
    if (path && *path)
        snprintf(settings.share.ledger_path, sizeof(settings.share.ledger_path), "%s", path);
    if (!memory && !compute)
        return;
    if (memory ? set_memory(memory) : set_compute(compute))
        settings.sets_a_limit = true;
    else
        guest_warn("ignoring %s, which is not a valid limit", variable);
}

static void apply_file(const char *path, char separator)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char *variable = NULL;
    size_t size = 0;
    for (ssize_t length; (length = getdelim(&variable, &size, separator, file)) > 0;) {
        if (variable[length - 1] == separator)
            variable[length - 1] = '\0';
        apply(variable);
    }
    free(variable);
    fclose(file);
}

static void read_sources(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s.conf", library_path);
    apply_file(path, '\n');
    /* The caller of a set-user-ID program must not choose a file for it to write
     * to. */
    if (!settings.sets_a_limit && !getauxval(AT_SECURE))
        for (char **variable = environ; variable && *variable; variable++)
            apply(*variable);
    if (!settings.sets_a_limit)
        apply_file("/proc/1/environ", '\0');
}

static void load(void)
{
    settings = (struct settings){.share.ledger_path = "/tmp/cudevshr.cache"};
    read_sources();
    for (int card = 0; card < MOST_CARDS; card++) {
        if (!settings.names_card[card])
            settings.share.memory_bytes[card] = settings.fallback_bytes;
        settings.share.caps_memory |= settings.share.memory_bytes[card] > 0;
    }
    share_loaded = &settings.share;
}

const struct share *share_load(void)
{
    /* dladdr takes the loader's lock, so it stays outside of ours. */
    Dl_info library;
    library_path = dladdr(&settings, &library) ? library.dli_fname : "";
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return share_loaded;
}
