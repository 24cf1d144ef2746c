#include "control/replay/workload.h"

#include <inttypes.h>

#include "base/timestamp.h"
#include "model/queue/names.h"

/* Where the pods of one of the trace's queues go. */
struct address {
    const char *ns;
    const char *queue; /* that they name, or NULL */
};

struct workshop workshop_open(struct cluster *cluster, enum vendor vendor, const char *scheduler)
{
    struct workshop workshop = {cluster, vendor, scheduler, .largest_node = 1, .usual_node = 1};
    FOR_EACH (host, cluster->nodes)
        workshop.largest_node =
            GREATER(workshop.largest_node, host_gpu_totals(*host, vendor).cards);

    /* The usual size is that of the nodes which have most of the cards between them. */
    int64_t most = 0;
    for (int64_t size = workshop.largest_node, next = 0; size > 0; size = next, next = 0) {
        int64_t total = 0;
        FOR_EACH (host, cluster->nodes) {
            int64_t cards = host_gpu_totals(*host, vendor).cards;
            total += cards == size ? cards : 0;
            next = cards < size ? GREATER(next, cards) : next;
        }
        workshop.usual_node = total > most ? size : workshop.usual_node;
        most = GREATER(most, total);
    }
    return workshop;
}

void workshop_close(struct workshop *workshop)
{
    map_free(&workshop->addresses);
    arena_free(&workshop->arena);
    arena_free(&workshop->scratch);
}

/* "vision" is root.research.vision, if no other leaf's path ends so. */
static const char *find_path(struct arena *arena, const struct queue_books *books, const char *name)
{
    const char *ending = arena_printf(arena, ".%s", name), *found = NULL;
    if (map_get(&books->queues, arena_printf(arena, ROOT_QUEUE "%s", ending)))
        return arena_printf(arena, ROOT_QUEUE "%s", ending);

    size_t count = 0;
    MAP_FOR_EACH (const struct queue, queue, &books->queues) {
        if (queue->spec && !queue->spec->is_parent && text_ends_with(queue->path, ending)) {
            found = queue->path;
            count++;
        }
    }
    return count == 1 ? arena_strdup(arena, found) : name;
}

static const struct address *address_of(struct workshop *workshop, const char *name)
{
    struct arena *arena = &workshop->arena;
    struct address *address = map_get(&workshop->addresses, name);
    if (address)
        return address;

    const struct queue_books *books = queue_books_read(workshop->cluster);
    bool is_fit =
        !strpbrk(name, "./") && queue_path_is_valid(arena_printf(arena, ROOT_QUEUE ".%s", name));
    address = ARENA_NEW(arena, struct address);
    address->ns = is_fit ? name : arena_printf(arena, "trace-%zu", workshop->addresses.count);
    address->queue = books->config ? find_path(arena, books, name) : NULL;
    map_put(&workshop->addresses, name, address);
    return address;
}

static int64_t divide_up(int64_t amount, int64_t divisor)
{
    return (amount + divisor - 1) / divisor;
}

static int64_t cards_of(const struct trace_job *job)
{
    return divide_up(job->gpus_milli, 1000);
}

static int64_t percent_of(const struct trace_job *job)
{
    return job->gpus_milli ? divide_up(job->gpus_milli, cards_of(job) * 10) : 0;
}

int64_t workload_held_milli(const struct trace_job *job)
{
    return cards_of(job) * percent_of(job) * 10;
}

int64_t workload_run_ms(const struct trace_job *job)
{
    return job->declared_ms ? LESSER(job->run_ms, divide_up(job->declared_ms, 1000) * 1000)
                            : job->run_ms;
}

size_t workload_count_pods(const struct workshop *workshop, const struct trace_job *job)
{
    return cards_of(job) <= workshop->largest_node
               ? 1
               : (size_t)divide_up(cards_of(job), workshop->usual_node);
}

static void set_number(struct arena *arena, struct tree *map, const char *key, int64_t number)
{
    tree_set(map, key, tree_new(arena, TREE_NUMBER, arena_printf(arena, "%" PRId64, number), 0));
}

/* The members of a gang divide its CPU and memory as they do its cards. */
static void put_limits(struct workshop *workshop, struct tree *limits, const struct trace_job *job,
                       size_t member)
{
    struct arena *arena = &workshop->scratch;
    const struct vendor_names *vendor = &VENDORS[workshop->vendor];
    int64_t all = GREATER(cards_of(job), 1), own = all;
    if (workload_count_pods(workshop, job) > 1)
        own = LESSER(workshop->usual_node, all - (int64_t)member * workshop->usual_node);

    tree_set_text(arena, limits, "cpu",
                  arena_printf(arena, "%" PRId64 "m", (int64_t)((wide)job->cpu_milli * own / all)));
    set_number(arena, limits, "memory", (int64_t)((wide)job->memory_bytes * own / all));
    if (job->gpus_milli == 0)
        return;
    set_number(arena, limits, vendor->count, own);
    if (percent_of(job) == 100)
        return;
    set_number(arena, limits, arena_printf(arena, "%sgpucores", vendor->prefix), percent_of(job));
    set_number(arena, limits, arena_printf(arena, "%sgpumem-percentage", vendor->prefix),
               percent_of(job));
}

static void put_spec(struct workshop *workshop, struct tree *spec, const struct trace_job *job,
                     size_t member)
{
    struct arena *arena = &workshop->scratch;
    tree_set_text(arena, spec, "schedulerName", workshop->scheduler);
    set_number(arena, spec, "priority", job->priority);
    if (job->declared_ms)
        set_number(arena, spec, "activeDeadlineSeconds", divide_up(job->declared_ms, 1000));

    struct tree *toleration =
        tree_append_map(arena, tree_ensure(arena, spec, "tolerations", TREE_LIST));
    tree_set_text(arena, toleration, "key", VENDORS[workshop->vendor].count);
    tree_set_text(arena, toleration, "operator", "Exists");

    struct tree *container =
        tree_append_map(arena, tree_ensure(arena, spec, "containers", TREE_LIST));
    tree_set_text(arena, container, "name", "main");
    put_limits(workshop, tree_ensure_at(arena, container, "resources.limits"), job, member);
}

static void annotate(struct arena *arena, struct tree *object, const char *key, const char *text)
{
    if (text)
        tree_set_text(arena, tree_ensure_at(arena, object, "metadata.annotations"), key, text);
}

static void put_user(struct arena *arena, struct tree *pod, const char *user)
{
    struct tree *identity = tree_new(arena, TREE_MAP, NULL, 0);
    tree_set_text(arena, identity, "user", user);
    annotate(arena, pod, USER_ANNOTATION, json_text(arena, identity));
}

static void put_time(struct arena *arena, struct tree *map, const char *key, int64_t time_ms)
{
    tree_set_text(arena, map, key, arena_strdup(arena, timestamp_micro(time_ms).text));
}

static void put_binding(struct arena *arena, struct tree *pod, const struct hold *hold,
                        int64_t started_ms)
{
    tree_set_text(arena, tree_ensure_at(arena, pod, "spec"), "nodeName", hold->node_name->text);
    put_time(arena, tree_ensure_at(arena, pod, "status"), "startTime", started_ms);
    if (hold->allocation.count == 0)
        return;

    SCOPED(buffer_free) struct buffer record = {0};
    allocation_write(&(struct json_writer){.out = &record}, NULL, hold->allocation);
    annotate(arena, pod, ALLOCATION_ANNOTATION, arena_strdup(arena, record.bytes));
}

/* Drops the last object's tree. */
static struct tree *begin_object(struct workshop *workshop, const struct trace_job *job)
{
    struct arena *arena = &workshop->scratch;
    arena_reset(arena);
    struct tree *object = tree_new(arena, TREE_MAP, NULL, 0);
    struct tree *metadata = tree_ensure_at(arena, object, "metadata");
    tree_set_text(arena, metadata, "name", arena_printf(arena, "trace-line-%zu", job->line));
    tree_set_text(arena, metadata, "namespace", address_of(workshop, job->queue)->ns);
    return object;
}

const struct object *workload_pod(struct workshop *workshop, const struct submission *submission,
                                  size_t member, const struct hold *hold, int64_t started_ms)
{
    const struct trace_job *job = submission->job;
    struct arena *arena = &workshop->scratch;
    struct tree *pod = begin_object(workshop, job),
                *metadata = tree_ensure_at(arena, pod, "metadata");
    const char *name = tree_text_at(metadata, "name");
    if (workload_count_pods(workshop, job) > 1) {
        tree_set_text(arena, metadata, "name", arena_printf(arena, "%s-%zu", name, member));
        tree_set_text(arena, tree_ensure_at(arena, metadata, "labels"),
                      "scheduling.x-k8s.io/pod-group", name);
    }
    tree_set_text(arena, metadata, "uid", arena_printf(arena, "%zu", submission->number));
    put_time(arena, metadata, "creationTimestamp", submission->created_ms);
    annotate(arena, pod, YUNIKORN_PREFIX "app-id", name);
    annotate(arena, pod, YUNIKORN_PREFIX "queue", address_of(workshop, job->queue)->queue);
    if (*job->user)
        put_user(arena, pod, job->user);

    put_spec(workshop, tree_ensure_at(arena, pod, "spec"), job, member);
    if (hold)
        put_binding(arena, pod, hold, started_ms);
    return object_decode(&workshop->cluster->catalog, KIND_POD, pod);
}

const struct object *workload_group(struct workshop *workshop, const struct trace_job *job)
{
    struct tree *group = begin_object(workshop, job);
    set_number(&workshop->scratch, tree_ensure_at(&workshop->scratch, group, "spec"), "minMember",
               (int64_t)workload_count_pods(workshop, job));
    return object_decode(&workshop->cluster->catalog, KIND_PLUGINS_GROUP, group);
}
