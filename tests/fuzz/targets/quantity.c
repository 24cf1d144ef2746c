/* A quantity is what floating point makes of it, and what it is printed as. */
#include <float.h>

#include "fuzz.h"
#include "model/quantity.h"

/* In thousandths, with no sign, of a text that is a quantity. */
static long double estimate(struct arena *arena, const char *text)
{
    text += strspn(text, "+-");
    size_t digits = strspn(text, "0123456789.");
    const char *suffix = text + digits, *prefixes = "num kMGTPE";
    if (*suffix && suffix[1] != 'i' && (suffix[1] || *suffix == 'e'))
        return strtold(text, NULL) * 1000; /* an exponent */

    long double value = strtold(arena_strndup(arena, text, digits), NULL) * 1000;
    long power = !*suffix ? 0 : strchr(prefixes, *suffix == 'K' ? 'k' : *suffix) - prefixes - 3;
    for (; power > 0; power--)
        value *= suffix[1] == 'i' ? 1024 : 1000;
    for (; power < 0; power++)
        value /= 1000;
    return value;
}

void fuzz_quantity(struct arena *arena, const char *bytes, size_t length)
{
    (void)length;
    wide milli, again;
    if (!quantity_parse(bytes, &milli))
        return;
    assert(*bytes == '-' ? milli <= 0 : milli >= 0);

    long double size = (long double)(milli < 0 ? -milli : milli);
    long double expected = LESSER(estimate(arena, bytes), INT64_MAX * 1000.0L);
    long double error = expected * LDBL_EPSILON * 16;
    assert(size >= expected - error && size <= expected + error + 1);

    if (milli == wide_clamp(milli)) {
        assert(quantity_parse(arena_printf(arena, "%lldm", (long long)milli), &again));
        assert(again == milli);
    }
    if (milli >= 0)
        assert((wide)quantity_units(milli) * 1000 >= milli);
}
