/* What YuniKorn takes as the name of a queue, a user or a group. */
#pragma once

#include "base/arena.h"

/* A copy in lower case. */
char *queue_name_fold(struct arena *arena, const char *name);
bool queue_name_is_valid(const char *name);

/* Whether it is valid names joined by dots, and not too many. */
bool queue_path_is_valid(const char *path);

/* Whether a path in lower case starts with "root.". */
bool queue_path_is_qualified(const char *path);

bool user_name_is_valid(const char *name);
bool group_name_is_valid(const char *name);
