/* The doctor's rules, run again as the cluster changes. Logs are fetched beside the loop, and the
 * last findings stand until they are in. */
#pragma once

#include "cli/load_logs.h"
#include "cli/track/tracker.h"
#include "cli/ui/part.h"

struct rounds;

/* Borrows all three. */
struct rounds *rounds_new(struct loop *loop, struct tracker *tracker,
                          const struct text_list *log_directories);
void rounds_free(struct rounds *rounds);
DEFINE_AUTO(struct rounds *, rounds_free);

/* Has the rules run shortly, if there is cause and they have rested enough for what they cost. */
void rounds_prompt(struct rounds *rounds);

/* Runs them now, if they never have. */
void rounds_ensure(struct rounds *rounds);
const struct part *rounds_findings(const struct rounds *rounds);

/* Before the tracker's snapshot is replaced. */
void rounds_drop_logs(struct rounds *rounds);
