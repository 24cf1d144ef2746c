#include "base/text.h"
#include "model/queue/books.h"
#include "objects.h"
#include "unit.h"

static struct cluster *cluster_with_books(void)
{
    struct cluster *cluster = cluster_new();
    queue_books_configure(cluster, (struct tenancy){.schedulers = {(const char *[]){"berth"}, 1}});
    return cluster;
}

static const struct pod *put_pod(struct cluster *cluster, int ns, int user)
{
    return put_text(cluster,
                    "{'kind':'Pod','metadata':{'name':'p','namespace':'ns%d','annotations':{"
                    "'yunikorn.apache.org/user.info':'{`user`:`u%d`}'}},'spec':{'schedulerName':"
                    "'berth','nodeName':'n','containers':[{'name':'main'}]}}",
                    ns, user);
}

static void test_queues_of_namespaces_that_have_gone_are_forgotten(void **state)
{
    (void)state;
    AUTO(cluster_free) struct cluster *cluster = cluster_with_books();
    for (int i = 0; i < 1000; i++) {
        AUTO_FREE char *key = xstrdup(put_pod(cluster, i, 0)->meta.key);
        assert_in_range(queue_books_read(cluster)->queues.count, 2, 100);
        cluster_remove(cluster, KIND_POD, key);
        queue_books_tidy(cluster);
    }
}

static void test_accounts_of_users_who_have_gone_are_forgotten(void **state)
{
    (void)state;
    AUTO(cluster_free) struct cluster *cluster = cluster_with_books();
    put_text(cluster,
             "{'kind':'ConfigMap','metadata':{'name':'%s'},'data':{'queues.yaml':'partitions: "
             "[{name: default, queues: [{name: root, submitacl: `*`, limits: [{users: [`*`], "
             "maxapplications: 2}], queues: [{name: default}]}]}]'}}",
             OWN_QUEUES_NAME);
    for (int i = 0; i < 1000; i++) {
        put_pod(cluster, 0, i);
        assert_in_range(queue_books_read(cluster)->root->users.count, 1, 100);
        queue_books_tidy(cluster);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_queues_of_namespaces_that_have_gone_are_forgotten),
        cmocka_unit_test(test_accounts_of_users_who_have_gone_are_forgotten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
