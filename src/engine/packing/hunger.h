/* How much of a node's free GPUs would go unused for lack of one other resource, CPU or memory. */
#pragma once

#include "base/macros.h"

enum {
    HUNGER_STEPS = 256
};

/* Zeroed but for its unit, it is empty. */
struct appetites {
    double unit; /* a usual amount for one card, around which the tables are finest; above 0 */
    double cards;
    struct moments {
        double cards, over_ratio, over_square;
    } by_ratio[HUNGER_STEPS];
    double by_amount[HUNGER_STEPS];
};

struct hunger {
    float unit;
    float shortfall[HUNGER_STEPS + 1]; /* by what is free for each free card */
    float shut_out[HUNGER_STEPS + 1];  /* by what is free */
};

/* One pod that asks for that amount along with that many cards, or a part of one. */
void appetites_add(struct appetites *appetites, double amount, double cards);
void appetites_settle(const struct appetites *appetites, struct hunger *ret);

/* The part of those cards, more than none, that is lost because the amount cannot feed them all.
 * It grows steeply, beyond 1: a small lack is made up by pods that ask for little. */
float hunger_shortfall(const struct hunger *hunger, float amount, float cards);

/* The part of all demand, in pods of one card at most, that asks for more than the amount. */
float hunger_shut_out(const struct hunger *hunger, float amount);
