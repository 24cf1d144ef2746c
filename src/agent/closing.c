/* A GPU pod that reaches the kubelet while no agent serves it fails for good. So before the agent
 * stops, it closes its node to berth's binds; and the next one opens it. */
#include "agent/state.h"
#include "net/clock.h"

enum {
    CLOSE_WITHIN_MS = 10 * 1000, /* beyond --closing-time; well inside a pod's 30 s */
};

static bool is_serving(const struct agent *agent)
{
    FOR_EACH_SUPPLY (supply, agent)
        FOR_EACH (plugin, supply->plugins)
            if (plugin_is_registered(*plugin) && !supply->rival.title)
                return true;
    return false;
}

void closing_wish(struct agent *agent, struct node_wish *wish)
{
    if (agent->closing_ms && is_serving(agent)) {
        VEC_PUSH(wish->annotations, (struct gpu_label){CLOSED_ANNOTATION, "true"});
        return;
    }

    /* If a stage fails, the node's allocatable takes over, once the kubelet has reported it. */
    FOR_EACH_SUPPLY (supply, agent)
        if (!checks_allow(&supply->checks) &&
            !agent_has_passed(agent, agent->started_ms + KUBELET_LAG_MS))
            return;
    if (!agent->closing_ms)
        VEC_PUSH(wish->annotations, (struct gpu_label){CLOSED_ANNOTATION, NULL});
}

bool closing_is_done(struct agent *agent)
{
    const struct tree *node = publisher_node(agent->publisher);
    if (!is_serving(agent) || !node || publisher_failure(agent->publisher) ||
        agent_has_passed(agent,
                         agent->closing_ms + agent->options->closing_time_ms + CLOSE_WITHIN_MS))
        return true;
    if (!annotation_of(node, CLOSED_ANNOTATION))
        return false;
    agent->closed_ms = agent->closed_ms ? agent->closed_ms : clock_steady_ms();
    return agent_has_passed(agent, agent->closed_ms + agent->options->closing_time_ms) &&
           !handover_awaits_admissions(&agent->handover);
}
