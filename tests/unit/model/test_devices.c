#include "objects.h"
#include "unit.h"

enum {
    CLAIMS = 3,
    PODS = 5
};

static void put_claim(struct dice *dice, struct cluster *cluster, int number)
{
    put_text(cluster,
             "{'kind':'ResourceClaim','metadata':{'name':'c%d'},'spec':{'devices':{'requests':[{'"
             "name':'r','exactly':{'deviceClassName':'gpu.nvidia.com','count':%d}}]}}%s}",
             number, 1 + roll(dice, 3),
             one_in(dice, 2) ? ""
                             : ",'status':{'allocation':{'devices':{'results':[{'request':'r',"
                               "'driver':'d','pool':'p','device':'x'}]}}}");
}

static void put_user(struct dice *dice, struct cluster *cluster, int number)
{
    AUTO_FREE char *name = xasprintf("p%d", number);
    AUTO_FREE char *more =
        xasprintf("%s'resourceClaims':[{'name':'a','resourceClaimName':'c%d'},"
                  "{'name':'b','resourceClaimName':'c%d'}]",
                  one_in(dice, 2) ? "'nodeName':'n'," : "", roll(dice, CLAIMS), roll(dice, CLAIMS));
    AUTO_FREE char *text = pod_text(name, name, "'cpu':1", more);
    put_text(cluster, "%s", text);
}

static void change_something(struct dice *dice, struct cluster *cluster)
{
    int claim = roll(dice, CLAIMS), number = roll(dice, PODS), choice = roll(dice, 8);
    AUTO_FREE char *claim_key = xasprintf("default/c%d", claim);
    AUTO_FREE char *pod_key = xasprintf("default/p%d", number);
    const struct pod *pod = cluster_get(cluster, KIND_POD, pod_key);
    if (choice == 0) {
        cluster_remove(cluster, KIND_DEVICE_CLAIM, claim_key);
    } else if (choice == 1) {
        cluster_remove(cluster, one_in(dice, 2) ? KIND_POD : KIND_HOLD, pod_key);
    } else if (choice == 2 && pod && !pod->node_name) {
        const struct hold *hold =
            hold_new(HOLD_RESERVED, pod, NULL, (struct allocation){0}, (struct volume_choices){0});
        cluster_put(cluster, &hold->meta);
        object_release(&hold->meta);
    } else if (choice <= 4) {
        put_claim(dice, cluster, claim);
    } else {
        put_user(dice, cluster, number);
    }
}

static wide charged(struct cluster *cluster)
{
    struct cap cap = cap_make("gpu.nvidia.com.deviceclass.resource.k8s.io/devices", 0);
    return account_milli(&queue_books_read(cluster)->root->account, &cap);
}

static wide in_use(const struct cluster *cluster)
{
    wide milli = 0;
    MAP_FOR_EACH (const struct device_claim, claim, &cluster->objects[KIND_DEVICE_CLAIM])
        if (index_get(&cluster->stock.users, claim->meta.key))
            milli +=
                (wide)1000 * (claim->is_allocated ? 1 : claim->requests.items->asks.items->count);
    return milli;
}

static void run_changes(struct dice *dice)
{
    AUTO(cluster_free) struct cluster *cluster = cluster_new();
    queue_books_configure(cluster, (struct tenancy){.schedulers = {(const char *[]){"berth"}, 1}});
    for (int round = 0; round < 20; round++) {
        struct trial trial = trial_begin(cluster);
        for (int step = 0; step < 5; step++) {
            change_something(dice, cluster);
            check(charged(cluster) == in_use(cluster), "the books are wrong after a change");
        }
        (one_in(dice, 2) ? trial_keep : trial_undo)(&trial);
        check(charged(cluster) == in_use(cluster), "the books are wrong after a trial");
    }
}

static void test_each_claim_in_use_is_charged_once_in_any_order(void **state)
{
    (void)state;
    run_seeds(50, run_changes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_claim_in_use_is_charged_once_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
