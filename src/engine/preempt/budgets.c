#include "engine/preempt/budgets.h"

struct allowances allowances_of(struct arena *arena, const struct cluster *cluster,
                                const struct map *ordered)
{
    const struct map *budgets = &cluster->objects[KIND_BUDGET];
    struct allowances allowances;
    SPAN_ALLOC(arena, allowances, budgets->count);

    struct allowance *next = allowances.items;
    MAP_FOR_EACH (const struct budget, budget, budgets)
        *next++ = (struct allowance){
            budget, .allowed = budget_allowance(budget, &cluster->objects[KIND_POD], ordered)};
    return allowances;
}

void allowances_reset(struct allowances allowances)
{
    FOR_EACH (allowance, allowances)
        allowance->left = allowance->allowed;
}

bool allowances_spend(struct allowances allowances, const struct pod *pod)
{
    bool within = true;
    FOR_EACH (allowance, allowances)
        if (budget_covers(allowance->budget, &pod->meta) && --allowance->left < 0)
            within = false;
    return within;
}

int allowances_count_broken(struct allowances allowances, const struct victims *victims)
{
    int broken = 0;
    allowances_reset(allowances);
    FOR_EACH (victim, *victims)
        broken += !victim->leaving && !allowances_spend(allowances, victim->pod);
    return broken;
}
