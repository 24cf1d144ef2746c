#include "model/queue/books.h"

#include "base/text.h"
#include "model/dra/charge.h"
#include "model/gang/roster.h"
#include "model/queue/names.h"

#include <string.h>

enum {
    SPARE_ENTRIES = 64
};

static void free_accounts(struct map *accounts)
{
    MAP_FOR_EACH (struct account, account, accounts)
        account_free(account);
    map_free(accounts);
}

void queue_books_close(struct queue_books *books)
{
    MAP_FOR_EACH (struct queue, queue, &books->queues) {
        VEC_FREE(queue->children);
        account_free(&queue->account);
        free_accounts(&queue->users);
        free_accounts(&queue->groups);
    }
    map_free(&books->queues);
    arena_free(&books->arena);
    books->is_open = books->has_guarantees = false;
    books->entries = books->turns_open = 0;
}

void queue_books_free(struct queue_books *books)
{
    queue_books_close(books);
    holdings_free(&books->capacity.total);
    if (books->default_file)
        queue_file_free(books->default_file);
    arena_free(&books->settings);
    arena_free(&books->scratch);
}

static struct texts copy_texts(struct arena *arena, struct texts texts)
{
    struct texts copy;
    SPAN_COPY(arena, copy, texts);
    FOR_EACH (text, copy)
        *text = arena_strdup(arena, *text);
    return copy;
}

void queue_books_configure(struct cluster *cluster, struct tenancy tenancy)
{
    struct queue_books *books = &cluster->books;
    queue_books_close(books);
    arena_reset(&books->settings);
    tenancy.schedulers = copy_texts(&books->settings, tenancy.schedulers);
    tenancy.config_namespaces = copy_texts(&books->settings, tenancy.config_namespaces);
    books->tenancy = tenancy;
}

/* Drawing them up again costs a step for each pod, so it waits for as many turns. */
void queue_books_tidy(struct cluster *cluster)
{
    struct queue_books *books = &cluster->books;
    if (++books->turns_open > cluster->objects[KIND_POD].count && books->entries > books->tidy_at)
        queue_books_close(books);
}

static size_t rank_namespace(const struct tenancy *tenancy, symbol ns)
{
    if (symbol_is(ns, BARE_QUEUES_NAMESPACE))
        return 0;
    size_t rank = 0;
    while (rank < tenancy->config_namespaces.count &&
           !symbol_is(ns, tenancy->config_namespaces.items[rank]))
        rank++;
    return rank + 1;
}

bool queue_books_look_in(const struct queue_books *books, symbol ns)
{
    return !books->tenancy.ignores_other_namespaces || symbol_is(ns, BARE_QUEUES_NAMESPACE) ||
           texts_contain(books->tenancy.config_namespaces, ns->text);
}

static const struct queue_config *find_config(const struct cluster *cluster, enum kind kind)
{
    const struct tenancy *tenancy = &cluster->books.tenancy;
    const struct queue_config *best = NULL;
    size_t best_rank = 0;
    MAP_FOR_EACH (const struct queue_config, config, &cluster->objects[kind]) {
        size_t rank = rank_namespace(tenancy, config->meta.ns);
        if ((!config->file && !config->meta.fault.text) ||
            !queue_books_look_in(&cluster->books, config->meta.ns))
            continue;
        if (!best || rank < best_rank ||
            (rank == best_rank && strcmp(config->meta.key, best->meta.key) < 0)) {
            best = config;
            best_rank = rank;
        }
    }
    return best;
}

static struct queue *add_queue(struct queue_books *books, struct queue *parent, const char *path,
                               struct queue_terms terms)
{
    struct queue *queue = ARENA_NEW(&books->arena, struct queue);
    queue->path = arena_strdup(&books->arena, path);
    queue->name = parent ? queue->path + strlen(parent->path) + 1 : queue->path;
    queue->parent = parent;
    queue->terms = terms;
    map_put(&books->queues, queue->path, queue);
    books->entries++;
    books->has_guarantees |= terms.guaranteed.count > 0;
    if (!parent)
        return queue;

    size_t at = parent->children.count;
    while (at > 0 && strcmp(parent->children.items[at - 1]->name, queue->name) > 0)
        at--;
    VEC_INSERT(parent->children, at, queue);
    queue->depth = parent->depth + 1;
    return queue;
}

static struct queue *add_configured(struct queue_books *books, struct queue *parent,
                                    const struct queue_spec *spec)
{
    struct queue *queue = add_queue(books, parent, spec->path, spec->terms);
    queue->spec = spec;
    FOR_EACH (child, spec->children)
        add_configured(books, queue, child);
    return queue;
}

static struct queue_terms overlay(struct queue_terms terms, const struct namespace_terms *own)
{
    terms.guaranteed = own->guaranteed.count > 0 ? own->guaranteed : terms.guaranteed;
    terms.max = own->max.count > 0 ? own->max : terms.max;
    terms.max_applications = own->max_applications ? own->max_applications : terms.max_applications;
    return terms;
}

/* A created leaf is shaped by its template, and by the namespace that it is named after. */
static struct queue *open_queue(struct cluster *cluster, const char *path, bool is_leaf)
{
    struct queue_books *books = &cluster->books;
    struct queue *queue = map_get(&books->queues, path);
    if (queue)
        return queue;

    const char *dot = strrchr(path, '.');
    assert(dot);
    struct queue *parent =
        open_queue(cluster, arena_strndup(&books->scratch, path, (size_t)(dot - path)), false);
    const struct queue *configured = parent;
    while (!configured->spec)
        configured = configured->parent;
    if (!is_leaf)
        return add_queue(books, parent, path, queue_terms_inherited(configured->spec));

    const struct tenant *tenant = cluster_get(cluster, KIND_NAMESPACE, dot + 1);
    struct queue_terms terms = configured->spec->template;
    tenant = tenant && tenant->identity ? tenant : NULL;
    queue = add_queue(books, parent, path, tenant ? overlay(terms, &tenant->terms) : terms);
    queue->tenant = tenant;
    return queue;
}

static struct queue_choice choose(struct cluster *cluster, const struct pod *pod, bool skips_acls)
{
    struct queue_books *books = &cluster->books;
    const struct tenant *tenant = cluster_get(cluster, KIND_NAMESPACE, pod->meta.ns->text);
    const struct pod_group *group = pod_group_of(cluster, pod);
    symbol named = group && group->queue ? group->queue : pod->membership->queue;

    arena_reset(&books->scratch);
    return queue_choose(&books->scratch, books->file,
                        &(struct applicant){
                            .ns = pod->meta.ns->text,
                            .parent_queue = tenant ? tenant->terms.parent_queue : NULL,
                            .queue = named ? named->text : NULL,
                            .user = queue_books_user(books, pod),
                            .groups = books->tenancy.distrusts_identity ? (struct texts){0}
                                                                        : pod->membership->groups,
                            .skips_acls = skips_acls,
                        });
}

/* It holds while the file has that leaf, or could have a rule create it. */
static bool record_holds(const struct queue_books *books, symbol path)
{
    if (!path || books->file == books->default_file || !queue_path_is_qualified(path->text) ||
        !queue_path_is_valid(path->text) || strpbrk(path->text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
        return false;
    const struct queue_spec *nearest = queue_file_nearest(books->file, path->text);
    return nearest->is_parent != text_equal(nearest->path, path->text);
}

/* A pod that runs stays in its queue when its PodGroup, a rule or an ACL changes. */
static struct queue *queue_of(struct cluster *cluster, struct resident resident)
{
    if (!resident.hold &&
        !texts_contain(cluster->books.tenancy.schedulers, resident.pod->scheduler_name->text))
        return NULL;

    if (!resident.hold && record_holds(&cluster->books, resident.pod->recorded_queue))
        return open_queue(cluster, resident.pod->recorded_queue->text, true);

    struct queue_choice choice = choose(cluster, resident.pod, false);
    if (choice.rejection)
        choice = choose(cluster, resident.pod, true);
    return choice.rejection ? open_queue(cluster, RECOVERY_QUEUE, false)
                            : open_queue(cluster, choice.path, true);
}

static struct account *open_account(struct queue_books *books, struct map *accounts,
                                    const char *name)
{
    struct account *account = map_get(accounts, name);
    if (!account) {
        account = ARENA_NEW(&books->arena, struct account);
        map_put(accounts, arena_strdup(&books->arena, name), account);
        books->entries++;
    }
    return account;
}

void queue_books_charge(struct cluster *cluster, const struct host *host, struct resident resident,
                        int sign)
{
    struct queue_books *books = &cluster->books;
    struct queue *queue = books->is_open ? queue_of(cluster, resident) : NULL;
    if (!queue)
        return;

    const struct pod *pod = resident.pod;
    const char *application = application_key(pod);
    struct footprint footprint = footprint_of_resident(cluster, host, resident);
    enum stake stake = resident_is_promised(&resident) ? STAKE_PROMISED
                       : pod->meta.deleted_ms          ? STAKE_LEAVING
                                                       : STAKE_HELD;
    for (; queue; queue = queue->parent) {
        account_add(&queue->account, application, &footprint, stake, sign);

        struct bound_limit user = queue_user_limit(books, queue, pod);
        struct bound_limit group = queue_group_limit(books, queue, pod);
        if (user.limit)
            account_add(open_account(books, &queue->users, user.name), application, &footprint,
                        stake, sign);
        if (group.limit)
            account_add(open_account(books, &queue->groups, group.name), application, &footprint,
                        stake, sign);
    }
}

static void draw_up(struct cluster *cluster)
{
    struct queue_books *books = &cluster->books;
    books->config = find_config(cluster, KIND_OWN_QUEUES);
    if (!books->config)
        books->config = find_config(cluster, KIND_YUNIKORN_QUEUES);
    if (!books->default_file)
        books->default_file = queue_file_default();
    books->file = books->config && books->config->file ? books->config->file : books->default_file;

    books->root = add_configured(books, NULL, &books->file->root);
    books->generation++;
    books->is_open = true;
    MAP_FOR_EACH (const struct host, host, &cluster->hosts)
        FOR_EACH (resident, host->residents)
            queue_books_charge(cluster, host, *resident, 1);
    FOR_EACH (hold, cluster->promised)
        if (!(*hold)->node_name)
            queue_books_charge(cluster, NULL, (struct resident){(*hold)->pod, *hold}, 1);
    books->tidy_at = books->entries * 2 + SPARE_ENTRIES;
}

const struct queue_books *queue_books_read(struct cluster *cluster)
{
    if (!cluster->books.is_open)
        draw_up(cluster);
    return &cluster->books;
}

struct seat queue_books_seat(struct cluster *cluster, const struct pod *pod)
{
    queue_books_read(cluster);
    struct queue_choice choice = choose(cluster, pod, false);
    return (struct seat){choice.rejection ? NULL : open_queue(cluster, choice.path, true), choice};
}

struct seat queue_books_seat_group(struct cluster *cluster, const struct pod_group *group)
{
    const struct queue_books *books = queue_books_read(cluster);
    if (!group->queue || (!books->tenancy.distrusts_identity && queue_rules_ask_who(books->file)))
        return (struct seat){0};

    const struct tenant *tenant = cluster_get(cluster, KIND_NAMESPACE, group->meta.ns->text);
    struct applicant applicant = {.ns = group->meta.ns->text,
                                  .parent_queue = tenant ? tenant->terms.parent_queue : NULL,
                                  .queue = group->queue->text,
                                  .user = NOBODY,
                                  .skips_acls = true};
    arena_reset(&cluster->books.scratch);
    struct queue_choice choice = queue_choose(&cluster->books.scratch, books->file, &applicant);
    return (struct seat){choice.rejection ? NULL : open_queue(cluster, choice.path, true), choice};
}

const struct queue *queue_of_resident(struct cluster *cluster, struct resident resident)
{
    queue_books_read(cluster);
    return queue_of(cluster, resident);
}
