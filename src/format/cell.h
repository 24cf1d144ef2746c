/* Numbers and times as they are written in a table. Each is false of any other text. */
#pragma once

#include "base/macros.h"

/* 12, 0.5 or 1e3, from 0 to a hundred billion, in thousandths. Nothing above 0 rounds to 0.
 * `mark` is a decimal mark that may stand for the point. */
bool cell_to_milli(const char *text, char mark, int64_t *ret);

/* Seconds, or 1h30m, or Slurm's [days-]hh:mm:ss. */
bool cell_to_duration(const char *text, char mark, int64_t *ret_ms);

/* Year first: 2026-01-02 or 2026/1/2, then perhaps a time, then perhaps a zone; UTC if none. */
bool cell_to_date(const char *text, int64_t *ret_ms);
