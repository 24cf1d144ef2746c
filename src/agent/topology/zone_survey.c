/* The fingerprint must name no pod whose resources are not counted, or a scheduler would give them
 * away again. But the kubelet lists a pod before it has allocated for it. So a pod is named only if
 * the API server showed it admitted before the kubelet was asked. */
#include "agent/topology/zone_survey.h"

#include "agent/kubelet/lister.h"
#include "agent/state.h"
#include "agent/topology/zones.h"
#include "format/json.h"
#include "model/numa/fingerprint.h"
#include "pod_resources.pb-c.h"

enum {
    GATHER_MS = 100, /* all of the kubelet's clients share 100 calls a second */
    RETRY_MS = 1000,
};

/* clang-format off */
static const struct tree_mask ANNOTATIONS[] = {{MIRROR_POD_ANNOTATION, NULL}, {0}};
static const struct tree_mask METADATA[] = {{"namespace", NULL}, {"name", NULL}, {"uid", NULL}, {"annotations", ANNOTATIONS}, {0}};
static const struct tree_mask STATUS[] = {{"phase", NULL}, {"startTime", NULL}, {0}};
static const struct tree_mask POD[] = {{"metadata", METADATA}, {"status", STATUS}, {0}};
/* clang-format on */

struct zone_survey {
    struct agent *agent;
    loop_callback *on_change;
    void *context;
    char *selector;
    struct mirror *pods;
    struct timer *timer;
    bool is_hurried;

    /* The look under way. */
    struct grpc_client *call;
    struct map known; /* the API server's pods as it began, by "namespace/name" */
    Lister__Allocatable *allocatable;
    struct checkpoint checkpoint;
    struct arena scratch;

    const struct tree *picture;
    struct arena arena;
    struct error failure;
};

static const char *pod_key(struct zone_survey *survey, const char *ns, const char *name)
{
    return arena_printf(&survey->scratch, "%s/%s", ns, name);
}

static bool is_finished(const struct tree *pod)
{
    return words_contain(WORDS("Succeeded", "Failed"), tree_text_at(pod, "status.phase"));
}

static const struct tree *find_known(struct zone_survey *survey, const Lister__Pod *pod)
{
    return map_get(&survey->known, pod_key(survey, pod->ns, pod->name));
}

/* Init containers are not listed, though they keep what no later container has taken over. */
static void take_unlisted(struct zone_survey *survey, struct zones *zones,
                          const struct tree *cpu_state, const char *uid)
{
    FOR_EACH (entry, survey->checkpoint.entries)
        if (text_equal(entry->pod_uid, uid))
            FOR_EACH (id, entry->ids)
                zones_take_device(zones, entry->resource, *id);
    TREE_FOR_EACH (container, tree_get(tree_get(cpu_state, "entries"), uid))
        zones_take_cpus(zones, container->text);
}

static const struct tree *read_cpu_state(struct sysroot root, const char *kubelet_directory)
{
    const char *path = arena_printf(root.arena, "%s/cpu_manager_state", kubelet_directory);
    const char *text = sysroot_read(root, "%s", sysroot_resolve(root, path));
    struct tree *state;
    return text && json_parse(root.arena, text, &state, &(struct error){0}) == 0 ? state : NULL;
}

static void add_own_slots(struct agent *agent, struct zones *zones)
{
    FOR_EACH_SUPPLY (supply, agent)
        FOR_EACH (card, supply->stock.cards)
            FOR_EACH (device, card->devices)
                if (!supply->rival.title && offers_find_plugin(supply, device->resource))
                    zones_add_offer(zones, card->card.numa, device->resource,
                                    handover_slots(supply, device->resource));
}

/* Before 1.34 the kubelet also lists finished pods, with what they once had. */
static void count(struct zone_survey *survey, const Lister__Pods *pods, struct zones *zones)
{
    struct agent *agent = survey->agent;
    const struct tree *cpu_state = read_cpu_state(zones->root, agent->options->kubelet_directory);
    checkpoint_refresh(&survey->checkpoint, agent->plugin_directory, &(struct error){0});
    for (size_t i = 0; i < pods->n_pods; i++) {
        const struct tree *known = find_known(survey, pods->pods[i]);
        if (is_finished(known))
            continue;
        zones_take_units(zones, pods->pods[i]);
        if (known)
            take_unlisted(survey, zones, cpu_state, kubelets_uid(known));
    }
    zones_fill(zones, survey->allocatable);
    add_own_slots(agent, zones);
    for (size_t i = 0; i < pods->n_pods; i++)
        if (!is_finished(find_known(survey, pods->pods[i])))
            zones_take_memory(zones, pods->pods[i]);
}

/* Returns whether the kubelet and the API server agree on the pods. */
static bool name_pods(struct zone_survey *survey, const Lister__Pods *pods, struct fingerprint *ret)
{
    AUTO_VEC VEC(struct pod_name) names = {0};
    size_t strangers = 0, unfinished = 0;
    for (size_t i = 0; i < pods->n_pods; i++) {
        const struct tree *known = find_known(survey, pods->pods[i]);
        strangers += !known;
        if (tree_at(known, "status.startTime") && !is_finished(known))
            VEC_PUSH(names, (struct pod_name){pods->pods[i]->ns, pods->pods[i]->name});
    }
    MAP_FOR_EACH (const struct tree, known, &survey->known)
        unfinished += !is_finished(known);
    *ret = fingerprint_pods(names.items, names.count);
    return strangers == 0 && unfinished == names.count;
}

static void add_attribute(struct arena *arena, struct tree *picture, const char *name,
                          const char *value)
{
    struct tree *item =
        tree_append_map(arena, tree_ensure(arena, picture, "attributes", TREE_LIST));
    tree_set_text(arena, item, "name", name);
    tree_set_text(arena, item, "value", value);
}

static void draw(struct zone_survey *survey, struct zones *zones,
                 const struct fingerprint *fingerprint)
{
    struct arena *arena = &survey->scratch;
    struct kubelet_settings settings = survey->agent->kubelet.settings;
    struct tree *picture = tree_new(arena, TREE_MAP, NULL, 0);
    add_attribute(arena, picture, "topologyManagerPolicy", ALIGNMENT_POLICIES[settings.policy]);
    add_attribute(arena, picture, "topologyManagerScope",
                  settings.aligns_pods ? "pod" : "container");
    add_attribute(arena, picture, "nodeTopologyPodsFingerprint", fingerprint->text);
    add_attribute(arena, picture, "nodeTopologyPodsFingerprintMethod", "all");
    tree_set(picture, "zones", zones_describe(zones));
    arena_reset(&survey->arena);
    survey->picture = tree_copy(&survey->arena, picture);
    *survey->failure.message = '\0';
}

static void end_look(struct zone_survey *survey, bool is_settled)
{
    int64_t interval_ms = survey->agent->options->interval_ms;
    survey->call = NULL;
    if (survey->allocatable)
        lister__allocatable__free_unpacked(MOVE(survey->allocatable), NULL);
    map_free(&survey->known);
    survey->known = (struct map){0};
    arena_reset(&survey->scratch);
    timer_start(survey->timer, survey->is_hurried ? GATHER_MS
                               : is_settled       ? interval_ms
                                                  : LESSER(interval_ms, RETRY_MS));
    survey->on_change(survey->context);
}

static void fail(struct zone_survey *survey, const char *what, const char *why)
{
    survey->picture = NULL;
    error_format(&survey->failure, "%s%s", what, why);
    end_look(survey, false);
}

static void on_pods(void *context, const void *response, const char *failure)
{
    struct zone_survey *survey = context;
    struct kubelet *kubelet = &survey->agent->kubelet;
    kubelet_refresh(kubelet);
    if (failure) {
        fail(survey, "the kubelet does not list its pods: ", failure);
    } else if (*kubelet->failure.message) {
        fail(survey, "the kubelet's policy is unknown: ", kubelet->failure.message);
    } else {
        SCOPED(zones_free)
        struct zones zones = {.root = {survey->agent->options->host_root, &survey->scratch}};
        struct fingerprint fingerprint;
        bool is_agreed = name_pods(survey, response, &fingerprint);
        zones_find(&zones);
        count(survey, response, &zones);
        draw(survey, &zones, &fingerprint);
        end_look(survey, is_agreed);
    }
}

static void ask(struct zone_survey *survey, const char *method,
                const ProtobufCMessageDescriptor *response,
                void (*on_done)(void *context, const void *response, const char *failure))
{
    survey->call = grpc_client_start(survey->agent->loop,
                                     &(struct grpc_request){survey->agent->lister.socket, method,
                                                            &(Lister__Request)LISTER__REQUEST__INIT,
                                                            response, on_done, survey});
}

static void on_allocatable(void *context, const void *response, const char *failure)
{
    struct zone_survey *survey = context;
    if (failure) {
        fail(survey, "the kubelet does not list its resources: ", failure);
        return;
    }
    /* A response lasts only for its callback, and packing is the one way to copy it. */
    uint8_t *bytes =
        arena_alloc(&survey->scratch, lister__allocatable__get_packed_size(response), 1);
    survey->allocatable =
        lister__allocatable__unpack(NULL, lister__allocatable__pack(response, bytes), bytes);
    assert(survey->allocatable);
    ask(survey, LISTER_SERVICE "List", &lister__pods__descriptor, on_pods);
}

static void look(void *context)
{
    struct zone_survey *survey = context;
    const char *failure = mirror_failure(survey->pods);
    survey->is_hurried = false;
    if (failure) {
        fail(survey, "", text_equal(failure, MIRROR_LOADING) ? "" : failure);
        return;
    }
    struct trees pods = mirror_list(survey->pods, &survey->scratch);
    FOR_EACH (pod, pods)
        map_put(&survey->known,
                pod_key(survey, tree_text_at(*pod, "metadata.namespace"),
                        tree_text_at(*pod, "metadata.name")),
                tree_copy(&survey->scratch, *pod));
    ask(survey, LISTER_SERVICE "GetAllocatableResources", &lister__allocatable__descriptor,
        on_allocatable);
}

void zone_survey_hurry(struct zone_survey *survey)
{
    if (!survey->is_hurried && !survey->call)
        timer_start(survey->timer, GATHER_MS);
    survey->is_hurried = true;
}

static void on_pods_changed(void *context)
{
    zone_survey_hurry(context);
}

struct zone_survey *zone_survey_start(struct agent *agent, struct kube_client *client,
                                      loop_callback *on_change, void *context)
{
    struct zone_survey *survey = NEW(struct zone_survey);
    *survey = (struct zone_survey){agent, on_change, context,
                                   xasprintf("spec.nodeName=%s", agent->options->node_name),
                                   .timer = timer_new(agent->loop, look, survey)};
    survey->pods = mirror_start(
        client, (struct mirror_options){"", "v1", "pods", .field_selector = survey->selector, POD,
                                        .on_change = on_pods_changed, survey});
    return survey;
}

void zone_survey_free(struct zone_survey *survey)
{
    grpc_client_cancel(survey->call);
    if (survey->allocatable)
        lister__allocatable__free_unpacked(survey->allocatable, NULL);
    mirror_free(survey->pods);
    timer_free(survey->timer);
    map_free(&survey->known);
    checkpoint_free(&survey->checkpoint);
    arena_free(&survey->scratch);
    arena_free(&survey->arena);
    free(survey->selector);
    free(survey);
}

const struct tree *zone_survey_picture(const struct zone_survey *survey)
{
    return survey->picture;
}

const char *zone_survey_failure(const struct zone_survey *survey)
{
    return text_or(survey->failure.message, NULL);
}
