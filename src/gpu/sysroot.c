#include "gpu/sysroot.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40,
    LARGEST_FILE_BYTES = 16 << 20,
};

/* Declares `name` as the path that the function's format and arguments give. */
#define FORMAT_PATH(name, root, prefix, format)                                                    \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    const char *name = arena_printf((root).arena, "%s%s", prefix,                                  \
                                    arena_vprintf((root).arena, format, arguments));               \
    va_end(arguments)

static const char *read_link(struct arena *arena, const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof(target));
    return length > 0 ? arena_strndup(arena, target, (size_t)length) : NULL;
}

const char *sysroot_resolve(struct sysroot root, const char *path)
{
    const char *done = "";
    for (int links = 0; *(path += strspn(path, "/"));) {
        const char *name = arena_strndup(root.arena, path, strcspn(path, "/"));
        const char *next = arena_printf(root.arena, "%s/%s", done, name);
        const char *target =
            read_link(root.arena, arena_printf(root.arena, "%s%s", root.path, next));
        path += strlen(name);
        if (text_equal(name, "..")) {
            done = arena_strndup(root.arena, done, *done ? (size_t)(strrchr(done, '/') - done) : 0);
        } else if (target && links++ < MOST_LINKS) {
            done = *target == '/' ? "" : done;
            path = arena_printf(root.arena, "%s%s", target, path);
        } else if (!text_equal(name, ".")) {
            done = next;
        }
    }
    return text_or(done, "/");
}

const char *sysroot_locate(struct sysroot root, const char *format, ...)
{
    FORMAT_PATH(path, root, "", format);
    return arena_printf(root.arena, "%s%s", root.path, sysroot_resolve(root, path));
}

bool sysroot_has(struct sysroot root, const char *format, ...)
{
    FORMAT_PATH(path, root, root.path, format);
    return access(path, F_OK) == 0;
}

static char *read_whole(struct arena *arena, const char *path, size_t *ret_length)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;

    SCOPED(buffer_free) struct buffer whole = {0};
    char chunk[4096];
    ssize_t length;
    while ((length = read(fd, chunk, sizeof(chunk))) > 0 && whole.length < LARGEST_FILE_BYTES)
        buffer_append(&whole, chunk, (size_t)length);
    close(fd);
    *ret_length = whole.length;
    return length == 0 ? arena_copy(arena, buffer_text(&whole), whole.length + 1, 1) : NULL;
}

const char *sysroot_read(struct sysroot root, const char *format, ...)
{
    FORMAT_PATH(path, root, root.path, format);
    size_t length;
    char *text = read_whole(root.arena, path, &length);
    while (text && length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

const char *sysroot_read_bytes(struct sysroot root, const char *path, size_t *ret_length)
{
    return read_whole(root.arena, sysroot_locate(root, "%s", path), ret_length);
}

const char *sysroot_link_name(struct sysroot root, const char *format, ...)
{
    FORMAT_PATH(path, root, root.path, format);
    const char *target = read_link(root.arena, path);
    return target ? basename(target) : NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

struct texts sysroot_list(struct sysroot root, const char *format, ...)
{
    FORMAT_PATH(path, root, root.path, format);
    AUTO_VEC struct text_list names = {0};
    DIR *directory = opendir(path);
    for (struct dirent *entry; directory && (entry = readdir(directory));)
        if (*entry->d_name != '.')
            VEC_PUSH(names, arena_strdup(root.arena, entry->d_name));
    if (directory)
        closedir(directory);
    SORT(names, compare_names);

    struct texts result;
    SPAN_COPY(root.arena, result, names);
    return result;
}

static void make_parents(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0755); /* a failure shows in the opening */
        *slash = '/';
    }
}

int sysroot_write(struct sysroot root, const char *path, const char *text, bool durable,
                  struct error *err)
{
    return sysroot_write_bytes(root, path, text, strlen(text), durable, err);
}

int sysroot_write_bytes(struct sysroot root, const char *path, const char *bytes, size_t length,
                        bool durable, struct error *err)
{
    size_t present_length;
    const char *present = sysroot_read_bytes(root, path, &present_length);
    if (present && present_length == length && memcmp(present, bytes, length) == 0)
        return 0;

    const char *located = sysroot_locate(root, "%s", path);
    char *draft = arena_printf(root.arena, "%s.tmp", located);
    make_parents(draft);
    FILE *file = fopen(draft, "we");
    bool is_whole = file && fchmod(fileno(file), 0644) == 0 &&
                    fwrite(bytes, 1, length, file) == length && fflush(file) == 0 &&
                    (!durable || fsync(fileno(file)) == 0);
    if ((file && fclose(file) != 0) || !is_whole || rename(draft, located) < 0) {
        error_format_errno(err, "cannot write %s", path);
        unlink(draft);
        return -1;
    }
    return 0;
}

int64_t sysroot_number(const char *text, int64_t absent)
{
    char *end = NULL;
    int64_t number = text ? strtoll(text, &end, text_starts_with(text, "0x") ? 16 : 10) : 0;
    return text && end != text ? number : absent;
}

const char *sysroot_field(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = text; line && *line; line += strspn(line, "\n")) {
        if (strncmp(line, key, length) == 0 && isblank((unsigned char)line[length]))
            return line + length + strspn(line + length, " \t");
        line += strcspn(line, "\n");
    }
    return NULL;
}
