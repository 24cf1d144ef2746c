#include "objects.h"

#include "engine/quota_usage.h"
#include "format/json.h"

const struct object *parse_object(struct cluster *cluster, const char *text)
{
    SCOPED(buffer_free) struct buffer json = {0};
    for (; *text; text++) {
        if (*text == '`')
            buffer_putc(&json, '\\');
        buffer_putc(&json, (char)(*text == '\'' || *text == '`' ? '"' : *text));
    }

    SCOPED(arena_free) struct arena arena = {0};
    struct tree *tree;
    struct error err;
    enum kind kind;
    check(json_parse(&arena, json.bytes, &tree, &err) == 0, "%s in %s", err.message, json.bytes);
    check(kind_of(tree, &kind), "unknown kind in %s", json.bytes);
    return object_decode(&cluster->catalog, kind, tree);
}

const void *put_text(struct cluster *cluster, const char *format, ...)
{
    SCOPED(buffer_free) struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);

    AUTO(object_release) const struct object *object = parse_object(cluster, text.bytes);
    cluster_put(cluster, object);
    return cluster_get(cluster, object->kind, object->key);
}

static void put_inventory(struct buffer *out, const char *name, int cards, int unhealthy, int large)
{
    buffer_puts(out, "'berth.dev/inventory':'[");
    for (int i = 0; i < cards; i++)
        buffer_printf(out,
                      "%s{`uuid`:`%s-%d`,`index`:%d,`vendor`:`nvidia`,`memoryMiB`:%d,`slots`:4,`"
                      "healthy`:%s}",
                      i ? "," : "", name, i, i, i == large ? 2000 : 1000,
                      i == unhealthy ? "false" : "true");
    buffer_puts(out, "]'");
}

char *node_text(const char *name, int cards)
{
    SCOPED(buffer_free) struct buffer inventory = {0};
    put_inventory(&inventory, name, cards, -1, -1);
    return xasprintf("{'kind':'Node','metadata':{'name':'%s','annotations':{%s}},"
                     "'status':{'allocatable':{'cpu':8,'pods':110,'nvidia.com/gpu':%d}}}",
                     name, inventory.bytes, cards * 4);
}

char *pod_text(const char *name, const char *uid, const char *limits, const char *more)
{
    return xasprintf(
        "{'kind':'Pod','metadata':{'name':'%s','uid':'%s'},'spec':{'schedulerName':'berth',"
        "'containers':[{'name':'main','resources':{'limits':{%s}}}]%s%s}}",
        name, uid, limits, *more ? "," : "", more);
}

char *random_node_text(struct dice *dice, int number, int version)
{
    static const char *const taints[] = {"", "", "", "{'key':'t','effect':'NoSchedule'}",
                                         "{'key':'t','effect':'PreferNoSchedule'}"};
    AUTO_FREE char *name = xasprintf("n%d", number);
    SCOPED(buffer_free) struct buffer out = {0};
    int cards = 1 + roll(dice, 3);
    bool by_card = !one_in(dice, 5);

    buffer_printf(&out, "{'kind':'Node','metadata':{'name':'%s','resourceVersion':'%d',", name,
                  version);
    buffer_printf(&out, "'labels':{'host':'%s','zone':'z%d'},'annotations':{", name, roll(dice, 2));
    if (by_card) /* A card keeps its size from one version of its node to the next. */
        put_inventory(&out, name, cards, roll(dice, 8), number);
    buffer_printf(&out, "}},'spec':{'taints':[%s]},", taints[roll(dice, COUNT_OF(taints))]);
    buffer_printf(
        &out,
        "'status':{'allocatable':{'cpu':%d,'pods':6,'example.com/nic':2,'nvidia.com/gpu':%d}}}",
        4 + roll(dice, 8), by_card ? cards * 4 : cards);
    return buffer_take(&out);
}

char *random_quota_text(struct dice *dice, int number, int version)
{
    static const char *const scopes[] = {"", "", "'Terminating'", "'NotTerminating'"};
    const char *scope = scopes[roll(dice, COUNT_OF(scopes))];
    bool of_cores = one_in(dice, 3);
    return xasprintf("{'kind':'ResourceQuota','metadata':{'name':'q%d','resourceVersion':'%d'},"
                     "'spec':{'scopes':[%s],'hard':{'limits.nvidia.com/%s':%d}}}",
                     number, version, scope, of_cores ? "gpucores" : "gpumem",
                     roll(dice, 10) * (of_cores ? 50 : 500));
}

char *random_queues_text(struct dice *dice, int number, int version)
{
    static const char *const rules[] = {"{name: provided}", "{name: provided, create: true}",
                                        "{name: user, create: true}",
                                        "{name: tag, value: namespace, create: true}"};
    static const char *const limits[] = {"", "{users: [`*`], maxapplications: 2}",
                                         "{groups: [g0], maxapplications: 2}"};
    const char *rule = rules[roll(dice, COUNT_OF(rules))];
    const char *limit = limits[roll(dice, COUNT_OF(limits))];
    return xasprintf(
        "{'kind':'ConfigMap','metadata':{'name':'%s','resourceVersion':'%d'},'data':{'queues.yaml':"
        "'partitions: [{name: default, placementrules: [%s], queues: [{name: root, submitacl: `*`, "
        "limits: [%s], queues: [{name: q%d, resources: {max: {vcore: %d}}}]}]}]'}}",
        number % 2 ? YUNIKORN_QUEUES_NAME : OWN_QUEUES_NAME, version, rule, limit, roll(dice, 3),
        version);
}

char *random_namespace_text(struct dice *dice, int number, int version)
{
    (void)number;
    const char *terms =
        one_in(dice, 2) ? "parentqueue':'root.teams" : "namespace.quota':'{`cpu`:`9`}";
    return xasprintf("{'kind':'Namespace','metadata':{'name':'default','resourceVersion':'%d',"
                     "'annotations':{'%s%s'}}}",
                     version, one_in(dice, 3) ? "example.com/" : YUNIKORN_PREFIX, terms);
}

char *random_group_text(struct dice *dice, int number, int version)
{
    return xasprintf("{'apiVersion':'scheduling.volcano.sh/"
                     "v1beta1','kind':'PodGroup','metadata':{'name':'g%d','resourceVersion':'%d'},"
                     "'spec':{'minMember':2,'queue':'root.q%d'}}",
                     number, version, roll(dice, 3));
}

static void put_constraint(struct buffer *out, struct dice *dice)
{
    const char *topology = one_in(dice, 2) ? "host" : "zone";
    int app = roll(dice, 3), choice = roll(dice, 8);
    if (choice < 2)
        buffer_printf(out,
                      "'affinity':{'%s':{'requiredDuringSchedulingIgnoredDuringExecution':[{'"
                      "topologyKey':'%s',"
                      "'labelSelector':{'matchLabels':{'app':'a%d'}}}]}},",
                      choice ? "podAffinity" : "podAntiAffinity", topology, app);
    else if (choice < 4)
        buffer_printf(
            out,
            "'topologySpreadConstraints':[{'maxSkew':1,'whenUnsatisfiable':'%s','topologyKey':'%s',"
            "'labelSelector':{'matchLabels':{'app':'a%d'}}}],",
            choice == 2 ? "DoNotSchedule" : "ScheduleAnyway", topology, app);
    else if (choice == 4)
        buffer_puts(out, "'tolerations':[{'operator':'Exists'}],");
}

static void put_annotations(struct buffer *out, const struct pod_recipe *recipe, int card)
{
    buffer_printf(out, ",'annotations':{'" USER_ANNOTATION "':'{`user`:`u%d`,`groups`:[`g%d`]}'",
                  recipe->number % 3, recipe->number % 2);
    if (recipe->has_team)
        buffer_printf(out, ",'" YUNIKORN_PREFIX "queue':'root.q%d'", recipe->label);
    if (recipe->has_team && card == 0)
        buffer_printf(out, ",'scheduling.k8s.io/group-name':'g%d'", recipe->label);
    if (recipe->has_team && card == 1)
        buffer_printf(out, ",'" QUEUE_ANNOTATION "':'root.q%d'", recipe->number % 3);
    if (recipe->record)
        buffer_printf(out, ",'berth.dev/allocation':'%s'", recipe->record);
    else if (recipe->node >= 0)
        buffer_printf(out, ",'berth.dev/allocation':'[{`container`:`main`,`uuid`:`n%d-%d`}]'",
                      recipe->node, card);
    buffer_putc(out, '}');
}

char *random_pod_text(const struct pod_recipe *recipe)
{
    static const char *const asks[] = {
        "",
        ",'example.com/nic':1",
        ",'nvidia.com/gpu':1",
        ",'nvidia.com/gpu':2",
        ",'nvidia.com/gpu':1,'nvidia.com/gpumem':300",
        ",'nvidia.com/gpu':1,'nvidia.com/gpumem':600,'nvidia.com/gpucores':40",
        ",'nvidia.com/gpu':1,'nvidia.com/gpumem-percentage':25,'nvidia.com/gpucores':50",
    };
    struct dice dice = {recipe->spec_seed};
    int card = roll(&dice, 3);
    SCOPED(buffer_free) struct buffer out = {0};

    buffer_printf(&out,
                  "{'kind':'Pod','metadata':{%s'name':'p%d','uid':'u%d-%d','resourceVersion':'%d','"
                  "labels':{'app':'a%d'}",
                  text_or(recipe->in_metadata, ""), recipe->number, recipe->number,
                  recipe->incarnation, recipe->version, recipe->label);
    if (recipe->terminating)
        buffer_puts(&out, ",'deletionTimestamp':'2030-01-01T00:00:00Z'");
    put_annotations(&out, recipe, card);

    buffer_printf(&out, "},'spec':{'schedulerName':'berth','priority':%d,", roll(&dice, 3));
    if (recipe->node >= 0)
        buffer_printf(&out, "'nodeName':'n%d',", recipe->node);
    if (recipe->has_deadline)
        buffer_puts(&out, "'activeDeadlineSeconds':60,");
    put_constraint(&out, &dice);
    buffer_printf(&out, "%s'containers':[{%s'name':'main','resources':{'limits':{'cpu':%d",
                  text_or(recipe->in_spec, ""), text_or(recipe->in_container, ""),
                  1 + roll(&dice, 3));
    buffer_printf(&out, "%s}}}]},'status':{'phase':'%s'}}", asks[roll(&dice, COUNT_OF(asks))],
                  recipe->finished ? "Succeeded" : "Pending");
    return buffer_take(&out);
}

struct lines {
    struct arena arena;
    VEC(const char *) texts;
};

#define ADD_LINE(lines, ...) VEC_PUSH((lines)->texts, arena_printf(&(lines)->arena, __VA_ARGS__))

static void describe_host(struct lines *lines, const struct host *host)
{
    const char *name = host->name->text;
    ADD_LINE(lines, "host %s at %d, unreadable %d, unidentified %d", name,
             host->node ? (int)host->position : -1, host->unreadable_pods,
             (int)host->ledger.unidentified[VENDOR_NVIDIA]);
    FOR_EACH (resident, host->residents)
        ADD_LINE(lines, "host %s has %s%s", name, resident->pod->meta.uid,
                 resident->hold ? " held" : "");
    for (size_t i = 0; i < RESOURCE_FIXED; i++)
        ADD_LINE(lines, "host %s uses %lld of #%zu", name, (long long)host->used.fixed[i], i);
    FOR_EACH (entry, host->used.others)
        ADD_LINE(lines, "host %s uses %lld of %s", name, (long long)entry->value,
                 entry->name->text);
    FOR_EACH (load, host->ledger.loads)
        ADD_LINE(lines, "host %s card %td: %d MiB, %d cores, %d holders", name,
                 load - host->ledger.loads.items, (int)load->memory_mib, (int)load->cores,
                 (int)load->holders);
}

static void describe_quota(struct lines *lines, const struct cluster *cluster,
                           const struct quota *quota)
{
    struct memos memos = {0};
    struct query query = {(struct cluster *)cluster, .memos = &memos, .arena = &lines->arena};
    struct gpu_amounts used = quota_usage_count(&query, quota).total;
    memos_trim(&memos, 0);
    ADD_LINE(lines, "quota %s at version %s counts %d MiB, %d cores", quota->meta.key,
             quota->meta.version, (int)used.of[VENDOR_NVIDIA][MEASURE_MEMORY],
             (int)used.of[VENDOR_NVIDIA][MEASURE_CORES]);
}

static void describe_holdings(struct lines *lines, const char *whose,
                              const struct holdings *holdings)
{
    AUTO_VEC struct tally tally = {0};
    holdings_list(holdings, &tally);
    FOR_EACH (entry, tally)
        ADD_LINE(lines, "%s holds %lld of %s", whose, (long long)entry->milli, entry->name);
}

static void describe_account(struct lines *lines, const char *path, const char *name,
                             const struct account *account)
{
    for (enum stake stake = 0; stake < STAKE_COUNT; stake++)
        describe_holdings(lines, arena_printf(&lines->arena, "%s %s stake %d", path, name, stake),
                          &account->stakes[stake]);
    MAP_FOR_EACH (const struct application, application, &account->applications)
        describe_holdings(lines,
                          arena_printf(&lines->arena,
                                       "%s %s application %s of %zu pods, %td promised", path, name,
                                       application->key, application->pods, application->promised),
                          &application->holdings);
}

/* An idle queue that a rule created may linger, and gets no line. */
static void describe_books(struct lines *lines, struct cluster *cluster)
{
    MAP_FOR_EACH (const struct queue, queue, &queue_books_read(cluster)->queues) {
        describe_account(lines, queue->path, "in all", &queue->account);
        MAP_FOR_EACH (const struct account, account, &queue->users)
            describe_account(lines, queue->path, "a user", account);
        MAP_FOR_EACH (const struct account, account, &queue->groups)
            describe_account(lines, queue->path, "a group", account);
        if (queue->account.applications.count > 0)
            FOR_EACH (cap, queue->terms.max)
                ADD_LINE(lines, "%s may hold %lld of %s", queue->path, (long long)cap->milli,
                         cap->name);
    }
    describe_holdings(lines, "the cluster", &queue_books_capacity(cluster)->total);
    MAP_FOR_EACH (const struct bucket, bucket, &cluster->gangs.buckets)
        ADD_LINE(lines, "gang %s has %zu pods", bucket->key, bucket->values.count);
}

char *describe_cluster(struct cluster *cluster)
{
    struct lines lines = {0};
    describe_books(&lines, cluster);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        MAP_FOR_EACH (const struct object, object, &cluster->objects[kind])
            ADD_LINE(&lines, "%s %s at version %s", KINDS[kind].name, object->key, object->version);
    MAP_FOR_EACH (const struct host, host, &cluster->hosts)
        describe_host(&lines, host);
    MAP_FOR_EACH (const struct bucket, bucket, &cluster->terms.buckets)
        ADD_LINE(&lines, "term %s on %zu pods", bucket->key, bucket->values.count);
    MAP_FOR_EACH (const struct bucket, bucket, &cluster->quotas.buckets)
        FOR_EACH (value, bucket->values)
            describe_quota(&lines, cluster, *value);
    FOR_EACH (count, cluster->priorities)
        ADD_LINE(&lines, "priority %d on %zu pods", count->priority, count->pods);
    ADD_LINE(&lines, "%zu nodes, %zu soft-tainted, %zu nominations", cluster->nodes.count,
             cluster->soft_tainted_nodes, cluster->promised.count);
    SORT(lines.texts, text_compare_indirect);

    struct buffer out = {0};
    FOR_EACH (line, lines.texts)
        buffer_printf(&out, "%s\n", *line);
    VEC_FREE(lines.texts);
    arena_free(&lines.arena);
    return buffer_take(&out);
}
