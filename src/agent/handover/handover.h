/* Getting the card that the scheduler chose into the container that it was chosen for.
 *
 * Allocate names no pod, so it returns only a ticket: a CDI name that stands for nothing yet. The
 * kubelet's checkpoint then says whose the ticket is, the pod says what it should have, and once
 * that is granted the ticket gets a spec. The runtime starts no container whose ticket has none. */
#pragma once

#include "agent/handover/tenants.h"
#include "agent/kubelet/plugin.h"
#include "agent/kubelet/roll_call.h"

struct agent;
struct supply;
struct node_wish;

enum handover_state {
    HANDOVER_UNDECIDED,
    HANDOVER_OFF, /* a container gets the kubelet's choice */
    HANDOVER_ON,
};

/* Memory that is used on a device by processes that were not granted it. */
struct stray {
    char *uuid;
    int64_t last_mib; /* in the last reading */
    int32_t lasting_mib;
};

struct handover {
    enum handover_state state;
    struct checks checks; /* warnings, worked out anew by each pass */

    struct books books;
    char *saved_books; /* NULL until they are loaded */
    struct tenants tenants;
    struct checkpoint checkpoint;
    struct roll_call roll_call;
    int64_t roll_called_ms;
    VEC(struct stray) strays;
    bool has_limiter, specs_are_stale;
    struct error books_failure, checkpoint_failure, limiter_failure;
    struct catalog catalog;
};

/* handover.c */
void handover_start(struct agent *agent);
void handover_free(struct handover *handover);
void handover_update(struct agent *agent);

/* Asks the runtime for its containers, unless that was last done within so long. */
void handover_call_roll(struct agent *agent, int64_t pause_ms);

/* Whether that resource is handed out by tickets. */
bool handover_covers(const struct supply *supply, const char *resource);

/* How many IDs the kubelet has for each device of that resource. */
int64_t handover_slots(const struct supply *supply, const char *resource);

/* Reads the checkpoint, and brings the books up to date. */
void handover_keep_books(struct agent *agent);

/* With the hand-over off: a pod that has that device while the kubelet thinks it free; or NULL. */
const struct holding *handover_find_unseen_holder(const struct handover *handover, const char *id,
                                                  const char *uuid);

/* Whether a GPU pod is bound here that the kubelet has yet to admit. */
bool handover_awaits_admissions(const struct handover *handover);

/* judge.c */
void judge_tenants(struct agent *agent);
void judge_mend_records(struct agent *agent);

/* Whether the containers that have those IDs may start. */
int judge_start(struct supply *supply, struct texts ids, struct error *err);

/* tickets.c */
void tickets_issue(struct supply *supply, struct handout *handout);

/* As gpu_choose. A guess, which only keeps the kubelet's view near the truth. */
void tickets_prefer(struct supply *supply, struct texts available, size_t count,
                    struct text_list *chosen);

/* Writes the spec of a ticket whose pod has its grant. */
int tickets_redeem(struct agent *agent, const struct checkpoint_entry *entry, struct error *err);

/* Does that for each which lacks one, and removes the specs of pods that are gone. */
int tickets_update(struct agent *agent, struct error *err);

/* inventory.c */
struct shelf inventory_make_shelf(struct agent *agent);
void inventory_wish(struct agent *agent, struct node_wish *wish);

/* Whether the node has an inventory just if it should, or that is not worth waiting for. */
bool inventory_is_in_place(struct agent *agent);

void inventory_write_hamis_record(struct agent *agent, struct tenant *tenant,
                                  const struct holding *holding);

/* usage.c */
struct usage_figures {
    int64_t memory_bytes;
    int busy_percent; /* negative if that is unknown */
};

/* Takes in a card's latest processes: what strays hold, and who is over a share. */
void usage_note_reading(struct supply *supply, size_t card);
struct usage_figures usage_of(const struct supply *supply, const struct gpu_device *device,
                              const struct holding *holding, const struct share *share);
int32_t usage_stray_mib(struct agent *agent, const char *uuid);

/* usage_page.c */
void usage_put_metrics(const struct agent *agent, struct buffer *out);
