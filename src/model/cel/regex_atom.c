#include "model/cel/regex_atom.h"

#include <ctype.h>

#include "base/text.h"
#include "model/cel/rune.h"

/* `ranges` has the first and the last character of each. */
static const struct named_class {
    const char *name, *ranges;
    char letter; /* of its escape */
} classes[] = {
    {"digit:]", "09", 'd'},    {"word:]", "09AZaz__", 'w'}, {NULL, "\t\n\f\r  ", 's'},
    {"space:]", "\t\r  ", 0},  {"alnum:]", "09AZaz", 0},    {"alpha:]", "AZaz", 0},
    {"blank:]", "\t\t  ", 0},  {"graph:]", "!~", 0},        {"lower:]", "az", 0},
    {"print:]", " ~", 0},      {"punct:]", "!/:@[`{~", 0},  {"upper:]", "AZ", 0},
    {"xdigit:]", "09AFaf", 0},
};

bool regex_take(struct regex_reader *reader, const char *text)
{
    if (!text_starts_with(reader->at, text))
        return false;
    reader->at += strlen(text);
    return true;
}

static void add_range(const struct regex_reader *reader, struct regex_step *set, int first,
                      int last)
{
    for (int c = first; c <= last; c++) {
        set->ascii |= (regex_ascii)1 << c;
        if (reader->flags.ignores_case && isalpha(c))
            set->ascii |= (regex_ascii)1 << (c ^ ('a' ^ 'A'));
    }
}

static void add_class(const struct regex_reader *reader, struct regex_step *set,
                      const struct named_class *class, bool negated)
{
    struct regex_step members = {0};
    for (const char *range = class->ranges; *range; range += 2)
        add_range(reader, &members, range[0], range[1]);
    set->ascii |= negated ? ~members.ascii : members.ascii;
    set->takes_others |= negated;
}

/* \d, \s, \w and their opposites. */
static bool take_class_escape(struct regex_reader *reader, struct regex_step *set)
{
    int letter = *reader->at == '\\' ? (unsigned char)reader->at[1] : 0;
    for (size_t i = 0; letter && i < COUNT_OF(classes); i++) {
        if (classes[i].letter == tolower(letter)) {
            add_class(reader, set, &classes[i], isupper(letter));
            reader->at += 2;
            return true;
        }
    }
    return false;
}

/* What follows "[:". */
static int read_named_class(struct regex_reader *reader, struct regex_step *set)
{
    bool negated = regex_take(reader, "^");
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (classes[i].name && regex_take(reader, classes[i].name)) {
            add_class(reader, set, &classes[i], negated);
            return 0;
        }
    }
    return error_set(reader->err, "this [:class:] is not supported");
}

/* What follows "\x". -1 if it is malformed. */
static int32_t take_hex_escape(struct regex_reader *reader)
{
    if (!regex_take(reader, "{"))
        return rune_take_digits(&reader->at, 2, 16);
    size_t count = strspn(reader->at, "0123456789abcdefABCDEF");
    int32_t rune = count > 0 && count <= 8 ? rune_take_digits(&reader->at, count, 16) : -1;
    return regex_take(reader, "}") ? rune : -1;
}

/* Returns a character, escaped or not. */
static int32_t read_rune(struct regex_reader *reader)
{
    static const char letters[] = "afnrtv", meanings[] = "\a\f\n\r\t\v";
    bool escaped = regex_take(reader, "\\");
    if (reader->at == reader->end)
        return error_set(reader->err, escaped ? "trailing backslash" : "missing closing ]");
    int32_t rune = rune_take(&reader->at);
    if (!escaped || (rune < 0x80 && !isalnum(rune)))
        return rune;
    if (rune < 0x80 && rune != 'x') {
        const char *letter = strchr(letters, rune);
        return letter ? meanings[letter - letters]
                      : error_set(reader->err, "the escape \\%c is not supported", rune);
    }
    rune = rune == 'x' ? take_hex_escape(reader) : -1;
    return rune < 0 ? error_set(reader->err, "invalid escape sequence") : rune;
}

static int read_class_member(struct regex_reader *reader, struct regex_step *set)
{
    if (regex_take(reader, "[:"))
        return read_named_class(reader, set);
    if (take_class_escape(reader, set))
        return 0;
    int32_t first = read_rune(reader), last = first;
    if (first >= 0 && !text_starts_with(reader->at, "-]") && regex_take(reader, "-"))
        last = read_rune(reader);
    if (first < 0 || last < 0)
        return -1;
    if (last < first)
        return error_set(reader->err, "invalid character class range");
    if (last >= 0x80)
        return error_set(reader->err, "a character outside ASCII in brackets is not supported");
    add_range(reader, set, first, last);
    return 0;
}

/* What follows "[". A "]" that comes first is a member. */
static int read_class(struct regex_reader *reader, struct regex_step *set)
{
    bool negated = regex_take(reader, "^");
    do {
        if (read_class_member(reader, set) < 0)
            return -1;
    } while (!regex_take(reader, "]"));
    set->ascii = negated ? ~set->ascii : set->ascii;
    set->takes_others ^= negated;
    return 0;
}

static bool take_anchor(struct regex_reader *reader, struct regex_step *step)
{
    static const struct {
        const char *text;
        enum regex_action action, if_multiline;
    } anchors[] = {
        {"^", REGEX_TEXT_START, REGEX_LINE_START},
        {"$", REGEX_TEXT_END, REGEX_LINE_END},
        {"\\A", REGEX_TEXT_START, REGEX_TEXT_START},
        {"\\z", REGEX_TEXT_END, REGEX_TEXT_END},
        {"\\b", REGEX_WORD_EDGE, REGEX_WORD_EDGE},
        {"\\B", REGEX_NO_WORD_EDGE, REGEX_NO_WORD_EDGE},
    };
    for (size_t i = 0; i < COUNT_OF(anchors); i++) {
        if (regex_take(reader, anchors[i].text)) {
            step->action = reader->flags.is_multiline ? anchors[i].if_multiline : anchors[i].action;
            return true;
        }
    }
    return false;
}

int regex_read_atom(struct regex_reader *reader, struct regex_step *ret)
{
    *ret = (struct regex_step){.action = REGEX_SET};
    if (take_anchor(reader, ret) || take_class_escape(reader, ret))
        return 0;
    if (regex_take(reader, "["))
        return read_class(reader, ret);
    if (regex_take(reader, ".")) {
        ret->ascii = ~((regex_ascii)!reader->flags.dot_takes_newline << '\n');
        ret->takes_others = true;
        return 0;
    }

    int32_t rune = read_rune(reader);
    if (rune < 0)
        return -1;
    if (rune < 0x80)
        add_range(reader, ret, rune, rune);
    else if (reader->flags.ignores_case)
        return error_set(reader->err, "ignoring case outside ASCII is not supported");
    else
        *ret = (struct regex_step){.action = REGEX_RUNE, .argument = rune};
    return 0;
}
