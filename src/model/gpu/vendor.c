#include "model/gpu/vendor.h"

#include "base/text.h"

#define NAMES(constant, name, brand, domain)                                                       \
    {name, brand, domain "/", domain "/gpu", domain "/gpumem", domain "/gpucores", "gpu." domain},

const struct vendor_names VENDORS[VENDOR_COUNT] = {EACH_VENDOR(NAMES)};

const char *vendor_suffix(const char *name, enum vendor *ret_vendor)
{
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++) {
        if (text_starts_with(name, VENDORS[vendor].prefix)) {
            *ret_vendor = vendor;
            return name + strlen(VENDORS[vendor].prefix);
        }
    }
    return NULL;
}

bool vendor_owns_label(const char *key)
{
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT; vendor++)
        if (text_mentions(key, VENDORS[vendor].prefix))
            return true;
    return false;
}

bool vendor_is_share_resource(const char *name)
{
    enum vendor vendor;
    const char *suffix = vendor_suffix(name, &vendor);
    return text_equal(suffix, "gpumem") || text_equal(suffix, "gpumem-percentage") ||
           text_equal(suffix, "gpucores") || text_equal(suffix, "priority");
}

const char *vendor_list_brands(struct arena *arena)
{
    const char *list = VENDORS[0].brand;
    for (enum vendor vendor = 1; vendor < VENDOR_COUNT; vendor++)
        list = arena_printf(arena, "%s%s%s", list, vendor + 1 < VENDOR_COUNT ? ", " : " or ",
                            VENDORS[vendor].brand);
    return list;
}
