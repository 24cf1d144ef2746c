/* The host's files, which in a pod are under a mount. Paths are the host's own. */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct sysroot {
    const char *path;    /* "" for this process's own root */
    struct arena *arena; /* holds what is returned */
};

/* The host's path with every link followed as the host would follow it. What does not exist is kept
 * as it was written. */
const char *sysroot_resolve(struct sysroot root, const char *path);

/* Where this process finds that file. */
const char *sysroot_locate(struct sysroot root, const char *format, ...) PRINTF_LIKE(2);

/* These follow only relative links, which are all that /sys, /proc and /dev have. */
bool sysroot_has(struct sysroot root, const char *format, ...) PRINTF_LIKE(2);

/* Less white space at the end; NULL if it cannot be read. */
const char *sysroot_read(struct sysroot root, const char *format, ...) PRINTF_LIKE(2);

/* The last part of what a link points to, or NULL. */
const char *sysroot_link_name(struct sysroot root, const char *format, ...) PRINTF_LIKE(2);

/* A directory's names, with numbers in their natural order; empty if it cannot be read. */
struct texts sysroot_list(struct sysroot root, const char *format, ...) PRINTF_LIKE(2);

/* Replaces the file at once, unless it has that text already, making its directories if need be. A
 * durable one outlasts a crash. */
int sysroot_write(struct sysroot root, const char *path, const char *text, bool durable,
                  struct error *err);

/* The same two for a file that is not text. */
const char *sysroot_read_bytes(struct sysroot root, const char *path, size_t *ret_length);
int sysroot_write_bytes(struct sysroot root, const char *path, const char *bytes, size_t length,
                        bool durable, struct error *err);

/* The number, decimal or 0x, that the text starts with; or `absent`. Takes NULL. */
int64_t sysroot_number(const char *text, int64_t absent);

/* What follows the key and its blanks, on the line that starts with it; or NULL. Takes NULL. */
const char *sysroot_field(const char *text, const char *key);
