/* What a pod that is not well has to say: in its status, its events and its logs. */
#pragma once

#include "explain/doctor/report.h"
#include "model/record/records.h"

struct doctor;

/* Words that a known fault leaves behind. An array of these is in order of how much they tell, and
 * ends with an empty one. */
struct symptom {
    const char *words;
    const char *meaning, *advice;
};

struct clue {
    const struct symptom *symptom; /* NULL if it was not looked for by one */
    const struct record *pod;
    const char *source, *line;
};

/* The status of the container that holds the pod up: the first init container that has not ended
 * well, or else the first that is not ready. NULL if there is none. */
const struct tree *clue_stuck_container(const struct record *pod);

/* That container's entry in the spec. */
const struct tree *clue_stuck_spec(const struct record *pod);
int64_t clue_restarts(const struct record *pod);

/* The last line that shows the most telling symptom. Looks at the stuck container or, in a pod that
 * has none, at all; and at their previous runs. */
bool clue_find(struct doctor *doctor, const struct record *pod, const struct symptom *symptoms,
               struct clue *ret);

/* That of the previous run, then this one's. The report says what cannot be had. */
const char *clue_read_logs(struct doctor *doctor, const struct record *pod, const char *container);

/* Cites the pod's state and the clue or, without one, the last line that sounds like an error. */
void clue_cite(struct doctor *doctor, struct finding *finding, const struct record *pod,
               const struct clue *clue);

/* What mends the pod if its status shows that; else `advice`, and the command to look further. */
void clue_advise(struct doctor *doctor, struct finding *finding, const struct record *pod,
                 const char *advice);

/* The line of `text` that `position` is in, shortened around it if it is long. */
const char *clue_clip(struct arena *arena, const char *text, const char *position);
