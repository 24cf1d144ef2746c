#include "model/queue/account.h"

#include <string.h>

static void application_free(struct application *application)
{
    holdings_free(&application->holdings);
    free(application);
}

void account_add(struct account *account, const char *key, const struct footprint *footprint,
                 enum stake stake, int sign)
{
    holdings_add(&account->stakes[stake], footprint, sign);

    struct application *application = map_get(&account->applications, key);
    if (!application) {
        assert(sign > 0);
        size_t size = strlen(key) + 1;
        application = xcalloc(1, sizeof(*application) + size);
        map_put(&account->applications, memcpy(application->key, key, size), application);
    }
    holdings_add(&application->holdings, footprint, sign);
    application->promised += stake == STAKE_PROMISED ? sign : 0;
    if (sign > 0)
        application->pods++;
    else if (--application->pods == 0)
        application_free(map_remove(&account->applications, key));
}

void account_free(struct account *account)
{
    for (enum stake stake = 0; stake < STAKE_COUNT; stake++)
        holdings_free(&account->stakes[stake]);
    MAP_FOR_EACH (struct application, application, &account->applications)
        application_free(application);
    map_free(&account->applications);
}

wide account_milli(const struct account *account, const struct cap *cap)
{
    wide sum = 0;
    for (enum stake stake = 0; account && stake < STAKE_COUNT; stake++)
        sum += holdings_milli(&account->stakes[stake], cap);
    return sum;
}
