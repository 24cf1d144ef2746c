/* The reader fills a ring of batches. Each belongs to one thread at a time, and changes hands by a
 * semaphore; the threads share nothing else. */
#include "format/read_ahead.h"

#include <pthread.h>
#include <semaphore.h>

enum {
    BATCHES = 4,
    BATCH_PARCELS = 32,
    LARGE_BYTES = 256 * 1024, /* of a tree that is not read past, so that no two are held at once */
};

struct parcel {
    struct arena arena;
    const struct tree *tree;
    bool ends_list;
};

struct batch {
    struct parcel parcels[BATCH_PARCELS];
    size_t count;
    bool is_last;    /* from the reader */
    bool is_refused; /* from the sink: this batch, or one before it */
};

struct relay {
    struct batch batches[BATCHES];
    sem_t filled, emptied;

    /* The reader's, until it has ended. */
    item_reader *reader;
    const void *context;
    struct arena arena;
    size_t sent;
    int result;
    struct error error;
};

static void take(sem_t *semaphore)
{
    while (sem_wait(semaphore) < 0) /* a signal came */
        continue;
}

static struct batch *filling(struct relay *relay)
{
    return &relay->batches[relay->sent % BATCHES];
}

static void send_batch(struct relay *relay)
{
    relay->sent++;
    sem_post(&relay->filled);
    take(&relay->emptied);
}

static int send_tree(struct relay *relay, const struct tree *tree, bool ends_list,
                     struct error *err)
{
    struct batch *batch = filling(relay);
    struct parcel *parcel = &batch->parcels[batch->count++];
    if (arena_holds(&relay->arena, tree)) {
        struct arena spare = parcel->arena;
        parcel->arena = relay->arena;
        relay->arena = spare;
    } else {
        arena_reset(&parcel->arena);
        tree = tree_copy(&parcel->arena, tree);
    }
    parcel->tree = tree;
    parcel->ends_list = ends_list;

    if (arena_size(&parcel->arena) > LARGE_BYTES) {
        for (int i = 0; i < BATCHES; i++) /* round the ring, until this one has come back */
            send_batch(relay);
        arena_free(&parcel->arena);
    } else if (batch->count == BATCH_PARCELS) {
        send_batch(relay);
    }
    return filling(relay)->is_refused ? error_set(err, "no more items are wanted") : 0;
}

static int send_item(void *context, const struct tree *item, struct error *err)
{
    return send_tree(context, item, false, err);
}

static int send_list_end(void *context, const struct tree *list, struct error *err)
{
    return send_tree(context, list, true, err);
}

static void *run_reader(void *context)
{
    struct relay *relay = context;
    struct item_sink sink = {send_item, send_list_end, relay, &relay->arena};
    relay->result = relay->reader(relay->context, &sink, &relay->error);
    filling(relay)->is_last = true;
    sem_post(&relay->filled);
    return NULL;
}

static int deliver(const struct parcel *parcel, const struct item_sink *sink, struct error *err)
{
    arena_prefetch(&parcel->arena); /* far quicker than to miss at each step through the tree */
    if (!parcel->ends_list)
        return sink->item(sink->context, parcel->tree, err);
    return sink->list_end ? sink->list_end(sink->context, parcel->tree, err) : 0;
}

static int receive(struct relay *relay, const struct item_sink *sink, struct error *err)
{
    int result = 0;
    for (size_t received = 0;; received++) {
        struct batch *batch = &relay->batches[received % BATCHES];
        take(&relay->filled);
        for (size_t i = 0; i < batch->count && result >= 0; i++)
            result = deliver(&batch->parcels[i], sink, err);
        if (batch->is_last)
            return result;
        batch->count = 0;
        batch->is_refused = result < 0;
        sem_post(&relay->emptied);
    }
}

static void relay_free(struct relay *relay)
{
    for (size_t i = 0; i < BATCHES; i++)
        for (size_t j = 0; j < BATCH_PARCELS; j++)
            arena_free(&relay->batches[i].parcels[j].arena);
    arena_free(&relay->arena);
    sem_destroy(&relay->filled);
    sem_destroy(&relay->emptied);
}

int read_ahead(item_reader *reader, const void *context, const struct item_sink *sink,
               struct error *err)
{
    SCOPED(relay_free) struct relay relay = {.reader = reader, .context = context};
    sem_init(&relay.filled, 0, 0);
    sem_init(&relay.emptied, 0, BATCHES - 1); /* the reader has the first */

    pthread_t thread;
    if (pthread_create(&thread, NULL, run_reader, &relay) != 0)
        return reader(context, sink, err);
    int result = receive(&relay, sink, err);
    pthread_join(thread, NULL);
    if (result < 0)
        return result;
    if (relay.result < 0)
        *err = relay.error;
    return relay.result;
}
