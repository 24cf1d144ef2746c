#include "explain/doctor/report.h"

enum {
    MOST_EVIDENCE = 8
};

struct finding *report_open(struct report *report, const char *cause, enum severity severity,
                            const char *key, const char *summary)
{
    AUTO_FREE char *identity = xasprintf("%s %s", cause, key);
    struct finding *finding = map_get(&report->by_key, identity);
    if (finding) {
        finding->is_new = false;
        return finding;
    }
    finding = ARENA_NEW(&report->arena, struct finding);
    *finding = (struct finding){cause, arena_strdup(&report->arena, summary), severity,
                                .is_new = true, .report = report};
    map_put(&report->by_key, arena_strdup(&report->arena, identity), finding);
    VEC_PUSH(report->findings, finding);
    return finding;
}

struct finding *report_find_affecting(const struct report *report, const char *ref)
{
    return map_get(&report->listed, ref);
}

static char *identify(const struct text_list *list, const char *text)
{
    return xasprintf("%p %s", (const void *)list, text);
}

bool finding_blames(const struct finding *finding, const char *ref)
{
    AUTO_FREE char *identity = identify(&finding->culprits, ref);
    return map_get(&finding->report->listed, identity);
}

static void add_once(struct finding *finding, struct text_list *list, const char *text)
{
    struct report *report = finding->report;
    AUTO_FREE char *identity = identify(list, text);
    if (map_get(&report->listed, identity))
        return;
    map_put(&report->listed, arena_strdup(&report->arena, identity), finding);
    VEC_PUSH(*list, text);
}

void finding_blame(struct finding *finding, const char *ref)
{
    if (ref)
        add_once(finding, &finding->culprits, ref);
}

void finding_affect(struct finding *finding, const char *ref)
{
    if (!ref)
        return;
    add_once(finding, &finding->affected, ref);
    if (!report_find_affecting(finding->report, ref))
        map_put(&finding->report->listed, ref, finding);
}

void finding_cite(struct finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (finding->evidence.count < MOST_EVIDENCE)
        add_once(finding, &finding->evidence,
                 arena_vprintf(&finding->report->arena, format, arguments));
    va_end(arguments);
}

void finding_advise(struct finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (finding->is_new)
        VEC_PUSH(finding->fix,
                 (struct advice){arena_vprintf(&finding->report->arena, format, arguments), false});
    va_end(arguments);
}

void finding_command(struct finding *finding, const char *command)
{
    if (finding->is_new)
        VEC_PUSH(finding->fix, (struct advice){command, true});
}

static void finding_free(struct finding *finding)
{
    VEC_FREE(finding->culprits);
    VEC_FREE(finding->affected);
    VEC_FREE(finding->evidence);
    VEC_FREE(finding->fix);
}

static bool is_in_namespace(const char *ref, const char *ns)
{
    const char *key = strchr(ref, '/') + 1;
    return text_starts_with(key, ns) && key[strlen(ns)] == '/';
}

static bool touches(const struct finding *finding, const char *ns)
{
    FOR_EACH (ref, finding->affected)
        if (is_in_namespace(*ref, ns))
            return true;
    return false;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = *(struct finding *const *)left, *b = *(struct finding *const *)right;
    int order = COMPARE(b->victims > 0, a->victims > 0);
    order = order ? order : COMPARE(a->severity, b->severity);
    order = order ? order : COMPARE(b->victims, a->victims);
    order = order ? order : strcmp(a->cause, b->cause);
    return order ? order : strcmp(a->summary, b->summary);
}

void report_finish(struct report *report, const char *ns)
{
    size_t kept = 0;
    FOR_EACH (each, report->findings) {
        if (((*each)->needs_victim && (*each)->victims == 0) || (ns && !touches(*each, ns)))
            finding_free(*each);
        else
            report->findings.items[kept++] = *each;
    }
    report->findings.count = kept;
    SORT(report->findings, compare_findings);

    kept = 0;
    FOR_EACH (waiter, report->waiting)
        if (!ns || is_in_namespace(waiter->ref, ns))
            report->waiting.items[kept++] = *waiter;
    report->waiting.count = kept;
}

void report_free(struct report *report)
{
    FOR_EACH (finding, report->findings)
        finding_free(*finding);
    VEC_FREE(report->findings);
    VEC_FREE(report->waiting);
    VEC_FREE(report->unread);
    map_free(&report->by_key);
    map_free(&report->listed);
    arena_free(&report->arena);
    *report = (struct report){0};
}
