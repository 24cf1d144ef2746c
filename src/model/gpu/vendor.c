#include "model/gpu/vendor.h"

#include "base/text.h"

const struct vendor_names VENDORS[VENDOR_COUNT] = {
    [VENDOR_NVIDIA] = {"nvidia", "nvidia.com/", "nvidia.com/gpu", "NVIDIA"},
    [VENDOR_AMD] = {"amd", "amd.com/", "amd.com/gpu", "AMD"},
};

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

bool vendor_is_share_resource(const char *name)
{
    enum vendor vendor;
    const char *suffix = vendor_suffix(name, &vendor);
    return text_equal(suffix, "gpumem") || text_equal(suffix, "gpumem-percentage") ||
           text_equal(suffix, "gpucores") || text_equal(suffix, "priority");
}
