/* Semantic versions (semver.org 2.0.0), kept as their text. */
#pragma once

#include "base/arena.h"

bool semver_is_valid(const char *text);

/* Drops a leading "v" and leading zeros, and adds a missing minor or patch number. The result may
 * still not be valid. */
const char *semver_normalize(struct arena *arena, const char *text);

/* These take valid versions. Part 0 is the major number. Build metadata does not count. */
uint64_t semver_part(const char *text, int part);
int semver_compare(const char *a, const char *b);
