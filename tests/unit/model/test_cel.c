#include <regex.h>

#include "base/text.h"
#include "dice.h"
#include "model/cel/cel.h"
#include "unit.h"

#define GPU "device.attributes['gpu.nvidia.com']"
#define MEMORY "device.capacity['gpu.nvidia.com'].memory"
#define TEN "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"

static struct device_value attributes[] = {
    {"gpu.nvidia.com", "productName", DEVICE_STRING, "NVIDIA-A100-80GB", 0},
    {"resource.kubernetes.io", "pcieRoot", DEVICE_STRING, "pci0000:00", 0},
    {"gpu.nvidia.com", "index", DEVICE_INT, NULL, 2},
    {"gpu.nvidia.com", "healthy", DEVICE_BOOL, NULL, 1},
    {"gpu.nvidia.com", "driverVersion", DEVICE_VERSION, "570.86.15", 0},
};
static struct device_value capacity[] = {
    {"gpu.nvidia.com", "memory", DEVICE_QUANTITY, NULL, ((wide)80 << 30) * 1000},
};
static const struct cel_device card = {.driver = "gpu.nvidia.com",
                                       .attributes = {attributes, COUNT_OF(attributes)},
                                       .capacity = {capacity, COUNT_OF(capacity)}};

static const char *const truths[] = {
    /* The device */
    "device.driver == 'gpu.nvidia.com' && !device.allowMultipleAllocations",
    GPU ".healthy",
    GPU "['index'] == 2 && size(" GPU ") == 4 && device.attributes.size() == 2",
    "device.attributes['resource.kubernetes.io'].pcieRoot.startsWith('pci')",
    "device.attributes['other'].size() == 0 && !('other' in device.attributes)",
    "has(device.attributes.other) && !has(device.capacity.other.memory)",
    "has(" GPU ".index) && !has(" GPU ".nvlink) && 'index' in " GPU,
    GPU ".productName.lowerAscii().matches('^.*a100.*$')",
    GPU ".productName in ['Tesla-T4', 'NVIDIA-A100-80GB']",
    /* Literals */
    "0x1F == 31 && 010 == 10 && 7u == 0x7U && 1e3 == 1000.0 && .5 == 5e-1 && null == null",
    "-9223372036854775808 < 0 && 18446744073709551615u > 0u",
    "'\\x41\\101\\u0041\\U00000041' == \"AAAA\" && '\\xe9' == 'é' && '\\'\\\"' == '''\\'\"'''",
    "r'\\d' == '\\\\d' && R\"\"\"a\"\r\nb\"\"\" == 'a\"\\nb' && size('a\\000b') == 3",
    "// one\n[1, 2,] == [1, 2] // two\n && {'a': 1,}.a == 1 && '//' != ''",
    /* Operators */
    "1 + 2 * 3 == 7 && 7 - 2 - 1 == 4 && -7 / 2 == -3 && -7 % 2 == -1 && 2 - -1 == 3",
    "true || false && false",
    "!!true && --1 == 1 && -(1) == -1 && -1.5 < 0.0 && 1 < 2 == true",
    "(false ? 1 : true ? 2 : 3) == 2",
    "'a' + 'b' == 'ab' && [1] + [2] == [1, 2] && 1.0 / 0.0 > 1e308 && 7u / 2u == 3u",
    "'a' < 'ab' && 'b' >= 'ab' && false < true && 1 < 1.5 && -1 < 0u && 2u <= 2",
    GPU ".index == 2.0 && " GPU ".index == 2u && " GPU ".index != '2' && " GPU ".index != null",
    "!(" GPU ".index == '2') && !('570.86.15' == " GPU ".driverVersion)",
    GPU ".driverVersion != '570.86.15' && !(" GPU ".driverVersion in ['570.86.15'])",
    "0.0 / 0.0 != 0.0 / 0.0 && [[1], [2]][1][0] == 2 && {1: 2, 3: 4} == {3: 4, 1: 2}",
    /* Errors that are hidden */
    GPU ".nvlink || true",
    "!(" GPU ".nvlink && false) && !(false && 1 / 0 == 0) && (" GPU ".index || true)",
    "true ? true : 1 / 0 == 0",
    "[0, 1].exists(i, 1 / i == 1) && ![0, 1].all(i, 1 / i == 2)",
    "cel.bind(unused, 1 / 0, true)",
    /* Macros */
    "cel.bind(g, " GPU ", g.index % 2 == 0 && cel.bind(g, g.index, g == 2) && g.healthy)",
    "cel.bind(a, cel.bind(b, 1, b + 1), [1].all(device, device < a))",
    "[].all(x, false) && ![].exists(x, true) && " GPU ".exists(name, name == 'index')",
    "[1, 2].exists_one(x, x > 1) && ![1, 2].exists_one(x, x > 0)",
    "[5, 6].all(i, v, v == i + 5) && {'a': 1}.existsOne(k, v, k == 'a' && v == 1)",
    "[1, 2, 3].filter(x, x > 1).map(x, x * 2) == [4, 6] && [1, 2].map(x, x > 1, -x) == [-2]",
    "[5, 6].transformList(i, v, i + v) == [5, 7]",
    /* Optionals */
    GPU ".?nvlink.orValue(true) && " GPU ".?index.orValue(1 / 0) == 2",
    GPU "[?'index'].hasValue() && ![1][?1].hasValue() && " GPU ".?index.value() == 2",
    "device.attributes[?'other'].name.orValue(1) == 1 && device.attributes[?'other'].hasValue()",
    GPU ".?nvlink.or(" GPU ".?index) == optional.of(2) && !optional.none().hasValue()",
    "has({'a': {'b': 1}}.?a.b) && !has({'a': {'b': 1}}.?c.b)",
    /* Strings and lists */
    "size('né') == 2 && 'abc'.contains('') && 'abc'.endsWith('bc') && !'a'.startsWith('ab')",
    "'éA'.upperAscii() == 'éA' && ' \\u00a0a b\\n'.trim() == 'a b' && '  '.trim() == ''",
    "'néa'.charAt(1) == 'é' && 'a'.charAt(1) == '' && 'néab'.substring(1, 3) == 'éa'",
    "'éabab'.indexOf('b') == 2 && 'abab'.indexOf('a', 1) == 2 && 'a'.indexOf('b') == -1",
    "'abab'.lastIndexOf('ab') == 2 && 'abab'.lastIndexOf('ab', 1) == 0 && 'a'.lastIndexOf('') == 1",
    "'aaa'.replace('a', 'b', 2) == 'bba' && 'aé'.replace('', '-') == '-a-é-'",
    "'a,b,'.split(',') == ['a', 'b', ''] && 'a,b,c'.split(',', 2) == ['a', 'b,c']",
    "'aé'.split('') == ['a', 'é'] && ''.split(',') == [''] && 'a'.split(',', 0) == []",
    "['a', 'b'].join('-') == 'a-b' && [2, 1, 2].lastIndexOf(2) == 2 && [2, 1, 3].min() == 1",
    "sets.contains([1, 2], [2]) && !sets.intersects([1], [2]) && sets.equivalent([1, 1], [1])",
    /* Conversions */
    "int('-12') == -12 && int(-2.9) == -2 && uint(3) == 3u && double('1.5') == 1.5 && bool('t')",
    "string(-1) == '-1' && string(2u) == '2' && string(true) == 'true' && string(0.1) == '0.1'",
    "string(100000.0) == '100000' && string(1e21) == '1e+21' && string(0.00001) == '1e-05'",
    /* Quantities and versions */
    MEMORY ".compareTo(quantity('80Gi')) == 0 && " MEMORY " == quantity('81920Mi')",
    MEMORY ".isGreaterThan(quantity('80G')) && !" MEMORY ".isLessThan(quantity('80Gi'))",
    "quantity('1k').add(5).sub(quantity('2')).asInteger() == 1003 && sign(quantity('-1')) == -1",
    "!quantity('500m').isInteger() && quantity('500m').asApproximateFloat() == 0.5",
    "isQuantity('1Gi') && !isQuantity('1GB') && !isQuantity('1\\000')",
    GPU ".driverVersion.isGreaterThan(semver('550.100.15')) && " GPU ".driverVersion.minor() == 86",
    "semver('1.0.0+a') == semver('1.0.0+b') && semver('v01.2', true) == semver('1.2.0')",
    ("cel.bind(v, ['0.9.9', '1.0.0-2', '1.0.0-11', '1.0.0-a', '1.0.0-a.1', '1.0.0-ab', '1.0.0'],"
     " v.all(i, a, v.all(j, b, semver(a).isLessThan(semver(b)) == (i < j))))"),
    "['1.0', 'v1.0.0', '01.0.0', '1.0.0-', '1.0.0-01', '1.0.0+', ''].all(v, !isSemver(v))",
    /* Patterns */
    "'A100'.matches('(?i)^a\\\\d{2,3}$') && !'aB'.matches('(?i:A)b') && matches('ab', 'a' + '.')",
    "'a\\nb'.matches('(?m)^b') && !'a\\nb'.matches('a.b|^b') && 'a\\nb'.matches('(?s)a.b')",
    "'é'.matches('^[^a]$') && 'é'.matches(r'^\\x{e9}$') && !'é'.matches(r'\\w') && ''.matches('')",
    "'a-]'.matches('^[]a-]+?$') && 'a{'.matches('a{') && 'x1'.matches('^[[:alpha:]][[:^alpha:]]')",
    "'a b'.matches(r'\\Aa\\b\\s(?P<n>b)\\z') && !'ab'.matches(r'a\\b') && 'a.'.matches(r'a\\.')",
};

struct failure {
    const char *expression, *message;
};

static const struct failure errors[] = {
    {GPU ".nvlink", "no such key: nvlink"},
    {"device.attributes['other'].name == 1", "no such key: name"},
    {GPU ".a || " GPU ".b || false", "no such key: a"},
    {"true && " GPU ".a", "no such key: a"},
    {GPU "['a\\nb']", "no such key: a\\"},
    {GPU ".index", "type int could not be converted to bool"},
    {GPU ".index < '3'", "no such overload"},
    {GPU ".index + 1.0 == 3.0", "no such overload"},
    {GPU ".index.matches('a')", "no such overload"},
    {GPU ".index ? true : true", "no such overload"},
    {GPU ".driverVersion == '570.86.15'", "no such overload"},
    {GPU ".driverVersion > " GPU ".driverVersion", "no such overload"},
    {"9223372036854775807 + 1 > 0", "integer overflow"},
    {"-9223372036854775808 / -1 > 0", "integer overflow"},
    {"-9223372036854775808 % -1 > 0", "integer overflow"},
    {"-(-9223372036854775808) > 0", "integer overflow"},
    {"0u - 1u > 0u", "unsigned integer overflow"},
    {"18446744073709551615u * 18446744073709551615u > 0u", "unsigned integer overflow"},
    {"int(1e19) > 0", "integer overflow"},
    {"1 / 0 > 0", "division by zero"},
    {"1 % 0 > 0", "modulus by zero"},
    {"[true][1]", "index out of bounds: 1"},
    {"[1, 0].exists_one(i, 1 / i == 1)", "division by zero"},
    {"[0, 1].all(i, 1 / i == 1)", "division by zero"},
    {"optional.none().value()", "optional.none() dereference"},
    {"'a'.substring(2) == ''", "index out of range: 2"},
    {"int('1x') > 0", "type conversion error from 'string' to 'int'"},
    {"quantity('1GB').isInteger()", "not a quantity: 1GB"},
    {"semver('1.2').major() > 0", "not a semantic version: 1.2"},
    {"'a'.matches('(' + 'a')", "missing closing )"},
};

static const struct failure refusals[] = {
    {"", "1:1: expected a value"},
    {"true &&\n  )", "2:3: expected a value"},
    {"(true", "expected ')'"},
    {"true true", "expected an operator"},
    {"1 = 1", "unexpected character"},
    {"'a\nb'", "not closed"},
    {"'\\q'", "bad escape"},
    {"'\\ud800'", "bad escape"},
    {"9223372036854775808 > 0", "too large"},
    {"18446744073709551616u > 0u", "too large"},
    {"node.name == 'a'", "undeclared reference to 'node'"},
    {"[1].all(x, true) && x", "undeclared reference to 'x'"},
    {"[1].all(1, true)", "all() needs a simple name"},
    {"has(device['driver'])", "has() needs a field"},
    {"true || url('a')", "the function url() with 1 argument is not supported"},
    {"'a'.find('a') == 'a'", "the method find() with 1 argument is not supported"},
    {"'a'.contains()", "contains() with 0 arguments"},
    {"strings.quote('a') == ''", "strings.quote()"},
    {"b'a' == b'a'", "bytes literal is not supported"},
    {"[?optional.none()] == []", "optional item"},
    {"Device{} == 1", "building a message"},
    {"'a'.matches(r'\\pL')", "the escape \\p is not supported"},
    {"'a'.matches(r'(a)\\1')", "the escape \\1 is not supported"},
    {"'a'.matches('(?=a)')", "(?= is not supported"},
    {"'a'.matches('[é]')", "outside ASCII"},
    {"'a'.matches('a**')", "nothing to repeat"},
    {"'a'.matches('[a')", "missing closing ]"},
    {"'a'.matches('a{1001}')", "invalid repeat count"},
    {"'a'.matches('((a{100}){100}){100}')", "more than 10000 steps"},
};

enum {
    FAILS = -1,
    REFUSED = -2
};

static int judge(const char *expression, struct error *err)
{
    struct cel_program *program;
    err->message[0] = '\0';
    if (cel_compile(expression, &program, err) < 0)
        return REFUSED;
    int verdict = cel_select(program, &card, &(uint64_t){0}, err);
    cel_program_free(program);
    return verdict;
}

static void expect(const char *expression, int verdict, const char *message)
{
    struct error err;
    int found = judge(expression, &err);
    if (found != verdict || !strstr(err.message, message))
        fail_msg("%.200s gave %d: %s", expression, found, err.message);
}

static void test_tables(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(truths); i++) {
        AUTO_FREE char *opposite = xasprintf("!(%s)", truths[i]);
        expect(truths[i], true, "");
        expect(opposite, false, "");
    }
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        expect(errors[i].expression, FAILS, errors[i].message);
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        expect(refusals[i].expression, REFUSED, refusals[i].message);
}

static void test_malformed_version(void **state)
{
    (void)state;
    struct device_value version = {"a", "firmware", DEVICE_VERSION, "1.2", 0};
    struct cel_program *program;
    struct error err;
    assert_int_equal(cel_compile("true", &program, &err), 0);
    assert_int_equal(cel_select(program, &(struct cel_device){0}, &(uint64_t){0}, &err), 1);
    assert_int_equal(cel_select(program, &(struct cel_device){.attributes = {&version, 1}},
                                &(uint64_t){0}, &err),
                     -1);
    assert_contains(err.message, "attribute firmware");
    cel_program_free(program);
}

static void test_limits(void **state)
{
    (void)state;
    static const char deep[] = "levels deep", costly[] = "cost limit exceeded";
    static const struct {
        const char *start, *opener, *middle, *closer, *end; /* the second and fourth repeat */
        int times, verdict;
        const char *message;
    } cases[] = {
        {"", " ", "true", "", "", 10236, true, ""},
        {"", " ", "true", "", "", 10237, REFUSED, "longer than 10240 bytes"},
        {"", "(", "true", ")", "", 249, true, ""},
        {"", "(", "true", ")", "", 5000, REFUSED, deep},
        {"", "[", "", "", "", 10000, REFUSED, deep},
        {"", "1+", "1", "", "", 5000, REFUSED, deep},
        {"device", ".a", "", "", "", 5000, REFUSED, deep},
        {"", "true?1:", "1", "", "", 1000, REFUSED, deep},
        {"'a'.matches('", "(", "a", ")", "')", 5000, REFUSED, deep},
        {"", "!", "true", "", "", 10000, true, ""},
        {"", "false||", "true", "", "", 1400, true, ""},
        {"", "[1].all(x, ", "true", ")", "", 240, true, ""},
        {"", TEN ".all(x, ", "true", ")", "", 5, true, ""},
        {"", TEN ".all(x, ", "true", ")", " || true", 100, FAILS, costly},
        {"", TEN ".all(x, ", GPU ".nvlink", ")", "", 100, FAILS, costly},
        {"cel.bind(s, 'a', ", "cel.bind(s, s + s, ", "s != ''", ")", ")", 100, FAILS, costly},
        {"cel.bind(s, [1], ", "cel.bind(s, s + s, ", "s != []", ")", ")", 100, FAILS, costly},
        {"cel.bind(s, 1, ", "cel.bind(s, [s, s], ", "s == s", ")", ")", 100, FAILS, costly},
        {"cel.bind(s, 1, ", "cel.bind(s, [[[[[s]]]]], ", "s == s", ")", ")", 200, FAILS, costly},
        {"'a'", ".replace('', 'aaaaaaaaa')", " != ''", "", "", 100, FAILS, costly},
        {"cel.bind(q, quantity('1E'), ", "cel.bind(q, q.add(q), ", "q == q", ")", ")", 100, FAILS,
         "quantity overflow"},
        {"'", "a", "'.matches('^(a*)*(a|aa)+b$')", "", "", 10000, false, ""},
        {"'", "a", "'.matches('(a?){1000}b')", "", "", 10000, FAILS, costly},
        {"", "''.matches('a{1000}') || ", "true", "", "", 400, REFUSED, "steps"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(buffer_free) struct buffer text = {0};
        buffer_puts(&text, cases[i].start);
        for (int n = 0; n < cases[i].times; n++)
            buffer_puts(&text, cases[i].opener);
        buffer_puts(&text, cases[i].middle);
        for (int n = 0; n < cases[i].times; n++)
            buffer_puts(&text, cases[i].closer);
        buffer_puts(&text, cases[i].end);
        expect(buffer_text(&text), cases[i].verdict, cases[i].message);
    }
}

static const char *any_expression(struct dice *dice)
{
    if (one_in(dice, 4))
        return one_in(dice, 2) ? errors[roll(dice, COUNT_OF(errors))].expression
                               : refusals[roll(dice, COUNT_OF(refusals))].expression;
    return truths[roll(dice, COUNT_OF(truths))];
}

/* Replaces a few bytes with nothing, a random byte, or a piece of another expression. */
static char *mutate(struct dice *dice, const char *text)
{
    const char *donor = any_expression(dice);
    char byte[] = {(char)(1 + roll(dice, 255)), '\0'};
    int at = roll(dice, (int)strlen(text) + 1), dropped = roll(dice, 3);
    const char *piece = one_in(dice, 3) ? byte : donor + roll(dice, (int)strlen(donor) + 1);
    return xasprintf("%.*s%.*s%s", at, text, roll(dice, one_in(dice, 2) ? 2 : 24), piece,
                     text + at + strnlen(text + at, (size_t)dropped));
}

static void judge_mutants(struct dice *dice)
{
    for (int i = 0; i < 200; i++) {
        AUTO_FREE char *once = mutate(dice, any_expression(dice));
        AUTO_FREE char *twice = mutate(dice, once);
        const char *mutant = i % 2 ? once : twice;
        struct error err;
        int verdict = judge(mutant, &err);
        check((verdict < 0) == (err.message[0] != '\0'), "%s gave %d", mutant, verdict);
    }
}

static void test_mutations(void **state)
{
    (void)state;
    run_seeds(100, judge_mutants);
}

/* In the syntax that RE2 and POSIX share. */
static void put_pattern(struct dice *dice, struct buffer *out, int depth)
{
    static const char *const atoms[] = {"a", "b", "c", ".", "[ab]", "[^a]"};
    static const char *const repeats[] = {"",  "",    "",      "*",    "+",
                                          "?", "{2}", "{0,2}", "{2,}", "{1,3}"};
    for (int terms = 1 + roll(dice, 3); terms > 0; terms--) {
        if (depth > 0 && one_in(dice, 3)) {
            buffer_putc(out, '(');
            put_pattern(dice, out, depth - 1);
            buffer_putc(out, ')');
        } else {
            buffer_puts(out, atoms[roll(dice, COUNT_OF(atoms))]);
        }
        buffer_puts(out, repeats[roll(dice, COUNT_OF(repeats))]);
        if (terms > 1 && one_in(dice, 4))
            buffer_putc(out, '|');
    }
}

static void compare_with_posix(struct dice *dice)
{
    SCOPED(buffer_free) struct buffer pattern = {0};
    buffer_puts(&pattern, one_in(dice, 3) ? "(" : "^(");
    put_pattern(dice, &pattern, 1);
    buffer_puts(&pattern, one_in(dice, 3) ? ")" : ")$");
    regex_t posix;
    check(regcomp(&posix, pattern.bytes, REG_EXTENDED | REG_NOSUB) == 0, "%s", pattern.bytes);
    for (int i = 0; i < 20; i++) {
        char text[8] = {0};
        for (int n = roll(dice, sizeof(text)); n-- > 0;)
            text[n] = (char)('a' + roll(dice, 3));
        AUTO_FREE char *expression = xasprintf("'%s'.matches('%s')", text, pattern.bytes);
        struct error err;
        check(judge(expression, &err) == (regexec(&posix, text, 0, NULL, 0) == 0), "%s",
              expression);
    }
    regfree(&posix);
}

static void test_patterns_agree_with_posix(void **state)
{
    (void)state;
    run_seeds(300, compare_with_posix);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_tables),
        cmocka_unit_test(test_malformed_version),
        cmocka_unit_test(test_limits),
        cmocka_unit_test(test_mutations),
        cmocka_unit_test(test_patterns_agree_with_posix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
