/* The tables of this layer have a row for all that the layers below can come up with. */
#include "explain/makers.h"
#include "explain/message.h"
#include "objects.h"
#include "unit.h"

static void test_every_reason_of_a_node_has_words(void **state)
{
    (void)state;
    AUTO(cluster_free) struct cluster *cluster = cluster_new();
    AUTO_FREE char *text = pod_text("p", "u", "'cpu':1", "");
    const struct pod *pod = put_text(cluster, "%s", text);

    for (enum reason reason = REASON_NONE + 1; reason < REASON_NODE_COUNT; reason++) {
        struct decision decision = {.diagnosis.nodes = 1};
        decision.diagnosis.by_reason[0][reason] = 1;
        decision.diagnosis.lacking[RESOURCE_CPU] = reason == REASON_INSUFFICIENT;
        SCOPED(buffer_free) struct buffer message = {0};
        message_put_decision(&message, cluster, pod, &decision);
        if (!text_starts_with(message.bytes, "0/1 nodes are available: 1 "))
            fail_msg("reason %d has no row in NODE_REASONS: \"%s\"", reason, message.bytes);
    }
}

static void test_doctor_knows_the_hardware_of_every_vendor(void **state)
{
    (void)state;
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        if (!maker_of_resource(VENDORS[vendor].count))
            fail_msg("%s has no row in MAKERS", VENDORS[vendor].count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_reason_of_a_node_has_words),
        cmocka_unit_test(test_doctor_knows_the_hardware_of_every_vendor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
