/* Tables are indexed by x / (x + unit), which takes in every amount. */
#include "engine/packing/hunger.h"

/* A pod that the node could feed on only 1 - s of its cards costs LINEAR * s + SQUARE * s * s. */
static const double LINEAR = 0.33, SQUARE = 2.4;

static size_t step_of(double amount, double unit)
{
    size_t step = (size_t)(HUNGER_STEPS * amount / (amount + unit));
    return LESSER(step, HUNGER_STEPS - 1);
}

void appetites_add(struct appetites *appetites, double amount, double cards)
{
    appetites->cards += cards;
    if (amount <= 0)
        return;

    double ratio = amount / cards;
    struct moments *moments = &appetites->by_ratio[step_of(ratio, appetites->unit)];
    moments->cards += cards;
    moments->over_ratio += cards / ratio;
    moments->over_square += cards / ratio / ratio;
    if (cards <= 1)
        appetites->by_amount[step_of(amount, appetites->unit)] += cards;
}

/* With x free for each card, s is 1 - x / ratio for each pod whose ratio is higher. The sums of s
 * and of its square follow from three sums over those pods. */
void appetites_settle(const struct appetites *appetites, struct hunger *ret)
{
    *ret = (struct hunger){.unit = (float)appetites->unit};
    struct moments above = {0};
    double larger = 0;
    for (int step = HUNGER_STEPS - 1; step >= 0; step--) {
        above.cards += appetites->by_ratio[step].cards;
        above.over_ratio += appetites->by_ratio[step].over_ratio;
        above.over_square += appetites->by_ratio[step].over_square;
        larger += appetites->by_amount[step];

        double x = appetites->unit * step / (HUNGER_STEPS - step);
        double sum = above.cards - x * above.over_ratio;
        double squares = above.cards - 2 * x * above.over_ratio + x * x * above.over_square;
        ret->shortfall[step] = (float)((LINEAR * sum + SQUARE * squares) / appetites->cards);
        ret->shut_out[step] = (float)(larger / appetites->cards);
    }
}

static float look_up(const float *table, float amount, float unit)
{
    float position = HUNGER_STEPS * amount / (amount + unit);
    int step = LESSER((int)position, HUNGER_STEPS - 1);
    return table[step] + (table[step + 1] - table[step]) * (position - (float)step);
}

float hunger_shortfall(const struct hunger *hunger, float amount, float cards)
{
    return look_up(hunger->shortfall, amount, hunger->unit * cards);
}

float hunger_shut_out(const struct hunger *hunger, float amount)
{
    return look_up(hunger->shut_out, amount, hunger->unit);
}
