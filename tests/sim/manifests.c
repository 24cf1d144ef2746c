#include "world.h"

#include "base/timestamp.h"

static int index_of(const struct member *member)
{
    return (int)(member - member->task->members);
}

char *member_key(const struct member *member)
{
    return xasprintf("default/j%d-%d", member->task->number, index_of(member));
}

struct member *member_named(const struct world *world, const char *name)
{
    char *rest;
    struct task *task = world->tasks.items[strtol(name + 1, &rest, 10)];
    return &task->members[*rest == '-' ? strtol(rest + 1, NULL, 10) : 0];
}

int pod_uid(const struct pod *pod)
{
    return (int)strtol(pod->meta.uid + 1, NULL, 10);
}

static void put_path(struct buffer *out, const struct world *world, int team)
{
    if (team == 0) {
        buffer_puts(out, "root");
        return;
    }
    put_path(out, world, world->teams[team].parent);
    buffer_printf(out, ".q%d", team);
}

static void put_limits(struct buffer *out, const struct task *task, char quote)
{
    buffer_printf(out, "{%cnvidia.com/gpu%c:%d", quote, quote, task->cards);
    if (task->cpus)
        buffer_printf(out, ",%ccpu%c:%d", quote, quote, task->cpus);
    if (task->share_mib)
        buffer_printf(out, ",%cnvidia.com/gpumem%c:%d", quote, quote, task->share_mib);
    buffer_putc(out, '}');
}

static void put_labels(struct buffer *out, const struct world *world, const struct task *task)
{
    buffer_puts(out, "'labels':{'queue':'");
    put_path(out, world, task->team);
    buffer_printf(out, "','applicationId':'%c%d'", task->application ? 'a' : 'j',
                  task->application ? task->application : task->number);
    if (task->is_guarded)
        buffer_puts(out, ",'guarded':'yes'");
    if (task->style == GANG_PLUGINS)
        buffer_printf(out, ",'scheduling.x-k8s.io/pod-group':'j%d'", task->number);
    buffer_puts(out, "},");
}

static void put_task_groups(struct buffer *out, const struct task *task)
{
    buffer_printf(out,
                  ",'" YUNIKORN_PREFIX "task-group-name':'all','" YUNIKORN_PREFIX
                  "schedulingPolicyParameters':'placeholderTimeoutInSeconds=%d "
                  "gangSchedulingStyle=%s','" YUNIKORN_PREFIX
                  "task-groups':'[{`name`:`all`,`minMember`:%d,`minResource`:",
                  GANG_DEADLINE_MS / SECOND_MS, task->is_hard ? "Hard" : "Soft", task->minimum);
    put_limits(out, task, '`');
    buffer_puts(out, "}]'");
}

static void put_allocation(struct buffer *out, const struct member *member)
{
    const struct task *task = member->task;
    const char *comma = "";
    buffer_puts(out, ",'berth.dev/allocation':'[");
    for (int card = 0; card < MOST_CARDS; card++) {
        if (!(member->cards & 1U << card))
            continue;
        buffer_printf(out, "%s{`container`:`main`,`uuid`:`n%d-%d`,`memoryMiB`:%d,`cores`:%d}",
                      comma, member->machine, card, task->share_mib ? task->share_mib : CARD_MIB,
                      task->share_mib ? 0 : 100);
        comma = ",";
    }
    buffer_puts(out, "]'");
}

static void put_annotations(struct buffer *out, const struct member *member)
{
    const struct task *task = member->task;
    buffer_printf(out, "'annotations':{'" USER_ANNOTATION "':'{`user`:`u%d`}'", task->user);
    if (task->needs_one_rack)
        buffer_puts(out, ",'" REQUIRED_TOPOLOGY_ANNOTATION "':'rack'");
    if (task->prefers_one_rack)
        buffer_puts(out, ",'" PREFERRED_TOPOLOGY_ANNOTATION "':'rack'");
    if (task->style == GANG_VOLCANO)
        buffer_printf(out, ",'scheduling.k8s.io/group-name':'j%d'", task->number);
    if (task->style == GANG_TASK_GROUPS)
        put_task_groups(out, task);
    if (member->started_ms && member->cards)
        put_allocation(out, member);
    buffer_putc(out, '}');
}

static void put_spec(struct buffer *out, const struct member *member)
{
    const struct task *task = member->task;
    buffer_printf(out, "'spec':{'schedulerName':'%s','priority':%d,",
                  task->is_rivals ? "rival" : "berth", task->priority);
    if (member->started_ms)
        buffer_printf(out, "'nodeName':'n%d',", member->machine);
    if (task->declared_ms)
        buffer_printf(out, "'activeDeadlineSeconds':%d,", (int)(task->declared_ms / SECOND_MS));
    buffer_puts(out, "'containers':[{'name':'main','resources':{'limits':");
    put_limits(out, task, '\'');
    buffer_puts(out, "}}]},");
}

char *member_manifest(const struct world *world, const struct member *member)
{
    struct buffer out = {0};
    buffer_printf(&out,
                  "{'kind':'Pod','metadata':{'name':'j%d-%d','uid':'u%d','creationTimestamp':'%s',",
                  member->task->number, index_of(member), member->uid,
                  timestamp_seconds(member->created_ms).text);
    if (member->phase == PHASE_TERMINATING)
        buffer_printf(&out, "'deletionTimestamp':'%s',", timestamp_seconds(member->due_ms).text);
    put_labels(&out, world, member->task);
    put_annotations(&out, member);
    buffer_puts(&out, "},");
    put_spec(&out, member);

    buffer_puts(&out, "'status':{");
    if (member->started_ms)
        buffer_printf(&out, "'startTime':'%s',", timestamp_seconds(member->started_ms).text);
    buffer_printf(&out, "'phase':'%s'}}",
                  member->phase == PHASE_SUCCEEDED ? "Succeeded"
                  : member->started_ms             ? "Running"
                                                   : "Pending");
    return buffer_take(&out);
}

char *group_manifest(const struct task *task)
{
    return xasprintf(
        "{'apiVersion':'%s','kind':'PodGroup','metadata':{'name':'j%d'},'spec':{'minMember':%d}}",
        task->style == GANG_VOLCANO ? "scheduling.volcano.sh/v1beta1"
                                    : "scheduling.x-k8s.io/v1alpha1",
        task->number, task->minimum);
}

static void put_inventory(struct buffer *out, const struct machine *facts, int machine)
{
    const char *comma = "";
    buffer_puts(out, "'berth.dev/inventory':'[");
    for (int card = 0; card < facts->cards; card++) {
        if (facts->missing & 1U << card)
            continue;
        buffer_printf(out,
                      "%s{`uuid`:`n%d-%d`,`index`:%d,`vendor`:`nvidia`,`memoryMiB`:%d,"
                      "`slots`:%d,`healthy`:%s}",
                      comma, machine, card, card, CARD_MIB, CARD_SLOTS,
                      facts->unhealthy & 1U << card ? "false" : "true");
        comma = ",";
    }
    buffer_puts(out, "]'");
}

char *machine_manifest(const struct world *world, int machine)
{
    const struct machine *facts = &world->machines[machine];
    int working = facts->cards - __builtin_popcount(facts->unhealthy | facts->missing);
    struct buffer out = {0};
    buffer_printf(&out,
                  "{'kind':'Node','metadata':{'name':'n%d','labels':{'rack':'r%d'},'annotations':{",
                  machine, facts->rack);
    if (!facts->is_counted)
        put_inventory(&out, facts, machine);
    buffer_printf(&out, "}},'status':{'allocatable':{'cpu':%d,'pods':110,'nvidia.com/gpu':%d}}}",
                  MACHINE_CPUS, facts->is_counted ? working : working * CARD_SLOTS);
    return buffer_take(&out);
}

static void put_terms(struct buffer *out, const struct team *team)
{
    if (team->max_applications)
        buffer_printf(out, "maxapplications: %d, ", team->max_applications);
    if (team->sorts_fairly)
        buffer_puts(out, "properties: {application.sort.policy: fair}, ");
    if (team->user_max)
        buffer_printf(out, "limits: [{users: [`*`], maxresources: {nvidia.com/gpu: %d}}], ",
                      team->user_max);
    buffer_puts(out, "resources: {");
    if (team->guaranteed)
        buffer_printf(out, "guaranteed: {nvidia.com/gpu: %d}, ", team->guaranteed);
    if (team->max)
        buffer_printf(out, "max: {nvidia.com/gpu: %d}", team->max);
    buffer_puts(out, "}, ");
}

static void put_children(struct buffer *out, const struct world *world, int parent)
{
    buffer_puts(out, "queues: [");
    for (int team = parent + 1; team < world->team_count; team++) {
        if (world->teams[team].parent != parent)
            continue;
        buffer_printf(out, "{name: q%d, ", team);
        put_terms(out, &world->teams[team]);
        put_children(out, world, team);
        buffer_puts(out, "}, ");
    }
    buffer_putc(out, ']');
}

char *queues_manifest(const struct world *world)
{
    struct buffer out = {0};
    buffer_puts(&out,
                "{'kind':'ConfigMap','metadata':{'name':'berth-config'},'data':{'queues.yaml':"
                "'partitions: [{name: default, queues: [{name: root, submitacl: `*`, ");
    put_children(&out, world, 0);
    buffer_puts(&out, "}]}]'}}");
    return buffer_take(&out);
}

char *budget_manifest(int allowance)
{
    return xasprintf("{'kind':'PodDisruptionBudget','metadata':{'name':'guard'},'spec':{'selector':"
                     "{'matchLabels':{'guarded':'yes'}}},'status':{'disruptionsAllowed':%d}}",
                     allowance);
}
