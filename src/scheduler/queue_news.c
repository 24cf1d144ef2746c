#include "scheduler/queue_news.h"

#include "base/log.h"
#include "scheduler/term.h"

#define EFFECT_REFUSED "the last good queue file stays in force"
#define EFFECT_BLOCKING "no pod is placed while this queue file is in force"

static bool is_queue_file(enum kind kind)
{
    return kind == KIND_OWN_QUEUES || kind == KIND_YUNIKORN_QUEUES;
}

/* An edit of the ConfigMap's labels, or of the file's comments, changes nothing. */
static char *identify(const struct queue_config *config)
{
    struct buffer identity = {0};
    buffer_printf(&identity, "%s ", config ? config->meta.key : "");
    if (config && config->file)
        tree_put_identity(&identity, config->file->tree);
    return buffer_take(&identity);
}

static void tell(const struct queue_config *config)
{
    if (!config) {
        log_info("using no queue file", "effect", "each namespace is a queue");
    } else if (config->file) {
        log_info("using a queue file", "object", config->meta.key, "version", config->meta.version);
        FOR_EACH (remark, config->file->remarks)
            log_warn("part of the queue file has no effect", "object", config->meta.key, "remark",
                     *remark);
    }
}

void queue_news_update(struct term *term, enum kind kind)
{
    struct queue_news *news = &term->queue_news;
    news->is_current &= !is_queue_file(kind);
    if (news->is_current || !control_is_synced(term->control))
        return;

    const struct queue_config *config = queue_books_read(term->cluster)->config;
    char *identity = identify(config);
    if (!text_equal(identity, news->told))
        tell(config);
    queue_news_free(news);
    *news = (struct queue_news){true, identity};
}

void queue_news_free(struct queue_news *news)
{
    free(news->told);
}

const char *queue_news_effect(const struct term *term, const struct object *object)
{
    if (!is_queue_file(object->kind) || !queue_books_look_in(&term->cluster->books, object->ns))
        return NULL;
    return cluster_get(term->cluster, object->kind, object->key) == object ? EFFECT_BLOCKING
                                                                           : EFFECT_REFUSED;
}

struct bad_file queue_news_bad_file(const struct term *term)
{
    const struct queue_config *config = queue_books_read(term->cluster)->config;
    if (config && config->meta.fault.text)
        return (struct bad_file){&config->meta, .is_refused = false};
    return (struct bad_file){control_refused_config(term->control), .is_refused = true};
}

void bad_file_put(struct buffer *out, struct bad_file bad)
{
    buffer_printf(out, "%s: ", bad.object->key);
    text_put_printable(out, bad.object->fault.text);
    buffer_printf(out, "; %s", bad.is_refused ? EFFECT_REFUSED : EFFECT_BLOCKING);
}
