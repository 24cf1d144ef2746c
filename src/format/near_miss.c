#include "format/near_miss.h"

#include "base/text.h"

#define NO_BREAK_SPACE "\xc2\xa0"
#define SAVE_OBJECTS "; save objects with `kubectl get ... -o yaml`"

static const struct {
    const char *start, *verdict;
} OPENINGS[] = {
    {"Name: ", "this is `kubectl describe` output" SAVE_OBJECTS},
    {"Name:\t", "this is `kubectl describe` output" SAVE_OBJECTS},
    {"No resources found", "this is kubectl's \"No resources found\", not objects"},
    {"$ ", "this starts with a shell prompt; remove that line"},
    {"```", "this starts with a Markdown fence (```); remove the fences"},
};

static bool is_table_heading(const char *text)
{
    return (text_starts_with(text, "NAME ") || text_starts_with(text, "NAMESPACE ")) &&
           !memchr(text, ':', strcspn(text, "\r\n"));
}

static unsigned line_of(const char *text, const char *position)
{
    unsigned line = 1;
    for (; text < position; text++)
        line += *text == '\n';
    return line;
}

int near_miss_check(const char *text, size_t length, struct error *err)
{
    const char *start = text + strspn(text, " \t\r\n");
    unsigned line = line_of(text, start);
    for (size_t i = 0; i < COUNT_OF(OPENINGS); i++)
        if (text_starts_with(start, OPENINGS[i].start))
            return error_set(err, "line %u: %s", line, OPENINGS[i].verdict);
    if (text_starts_with(start, "Error from server") || text_starts_with(start, "error: "))
        return error_set(err, "line %u: this is an error from kubectl, not objects: %.*s", line,
                         (int)LESSER(strcspn(start, "\r\n"), text_cut_length(start, 200)), start);
    if (is_table_heading(start))
        return error_set(err, "line %u: this is kubectl's table output" SAVE_OBJECTS, line);
    if (text_starts_with(start, "NAME: ") && strstr(start, "\nLAST DEPLOYED: "))
        return error_set(err, "line %u: this is `helm install` output; use `helm template`", line);
    if (text_starts_with(text, "PK\3\4") || (length > 262 && memcmp(text + 257, "ustar", 5) == 0))
        return error_set(err, "this is an archive; unpack it and give the directory");

    /* YAML would read this as part of a key, and the error would be about something else. */
    const char *indent = strstr(text, "\n" NO_BREAK_SPACE);
    if (indent)
        return error_set(
            err, "line %u: a no-break space is used for indentation; YAML needs plain spaces",
            line_of(text, indent + 1));
    return 0;
}

const char *near_miss_hint(const char *text)
{
    if (strstr(text, ":" NO_BREAK_SPACE) || strstr(text, " " NO_BREAK_SPACE) ||
        strstr(text, "-" NO_BREAK_SPACE))
        return "the file has no-break spaces, as text from a web page does";
    if (strstr(text, "\n```"))
        return "the file has a Markdown fence";
    return NULL;
}
