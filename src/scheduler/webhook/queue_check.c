#include "scheduler/webhook/queue_check.h"

#include "model/queue/sources.h"

struct ruling queue_check(struct arena *arena, const struct tree *config_map)
{
    struct catalog catalog = {0};
    struct decoder decoder = {.catalog = &catalog};
    struct queue_config config = {0};
    queue_config_decode(&decoder, config_map, &config.meta);
    const char *fault = decoder.fault.text ? arena_strdup(arena, decoder.fault.text) : NULL;

    struct storage storage;
    queue_config_release_parts(&config.meta);
    decoder_finish(&decoder, &storage);
    storage_free(&storage);
    catalog_free(&catalog);
    return (struct ruling){fault ? RULING_REFUSED : RULING_PASSED, .message = fault};
}
