/* Why no moves help a party. */
#pragma once

#include "explain/defragment/party.h"

/* Why it would be no use to search, given the engine's refusal of the party; or NULL. */
const char *stalemate_foresee(struct layout *layout, const struct party *party,
                              const struct diagnosis *diagnosis);

/* After a search that found nothing. Its list of pods is empty. */
struct stalemate stalemate_explain(struct layout *layout, const struct party *party,
                                   bool is_proven);
