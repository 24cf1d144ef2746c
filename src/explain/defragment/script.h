/* The commands that carry out a step, as rehearsal.h has it. */
#pragma once

#include "explain/defragment/layout.h"

/* Fills the step's commands, from its moves off the sites that it `opened`. */
void script_write(struct inquiry *inquiry, const struct sites *opened, struct step *step);
