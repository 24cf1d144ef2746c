/* Arrays. The driver does not tell their size, so they are charged for their
 * elements. */
#include "cards.h"
#include "driver.h"
#include "holdings.h"

#include <sys/param.h>

static bool between(unsigned format, unsigned first, unsigned last)
{
    return format >= first && format <= last;
}

static uint64_t element_bytes(unsigned format, uint64_t channels)
{
    if (format == CUK_AD_FORMAT_UNSIGNED_INT32 || format == CUK_AD_FORMAT_SIGNED_INT32 ||
        format == CUK_AD_FORMAT_FLOAT)
        return 4 * channels;
    if (format == CUK_AD_FORMAT_UNSIGNED_INT8 || format == CUK_AD_FORMAT_SIGNED_INT8 ||
        between(format, CUK_AD_FORMAT_UNORM_INT8X1, CUK_AD_FORMAT_UNORM_INT8X4) ||
        between(format, CUK_AD_FORMAT_SNORM_INT8X1, CUK_AD_FORMAT_SNORM_INT8X4))
        return channels;
    if (between(format, CUK_AD_FORMAT_BC1_UNORM, CUK_AD_FORMAT_BC7_UNORM_SRGB))
        return 1;
    /* Exact for the 16-bit formats, and an upper bound for packed and video ones. */
    return 2 * channels;
}

static uint64_t array_bytes(const cu_array3d_shape *shape, unsigned levels)
{
    /* These get their memory from cuMemCreate. */
    if (shape->Flags & (CUR_ARRAY3D_SPARSE | CUR_ARRAY3D_DEFERRED_MAPPING))
        return 0;
    bool depth_is_layers = shape->Flags & (CUR_ARRAY3D_LAYERED | CUR_ARRAY3D_CUBEMAP);
    uint64_t elements = 0;
    for (unsigned level = 0; level < MIN(MAX(levels, 1), 64); level++) {
        uint64_t area =
            size_multiply(MAX(shape->Width >> level, 1), MAX(shape->Height >> level, 1));
        uint64_t depth = depth_is_layers ? shape->Depth : shape->Depth >> level;
        elements = size_add(elements, size_multiply(area, MAX(depth, 1)));
    }
    return size_multiply(elements, element_bytes(shape->Format, shape->NumChannels));
}

static struct holding *reserve(int card, const cu_array3d_shape *shape, unsigned levels)
{
    return holding_reserve_in_context(HOLDING_ARRAY, card, array_bytes(shape, levels));
}

unsigned cuArrayCreate_v2(cu_array *ret, const cu_array_shape *shape)
{
    int card = capped_card_of_device(current_device());
    if (card == NO_CARD || !ret || !shape)
        return DRIVER(cuArrayCreate_v2)(ret, shape);
    cu_array3d_shape flat = {shape->Width, shape->Height, 0, shape->Format, shape->NumChannels, 0};
    struct holding *holding = reserve(card, &flat, 1);
    if (!holding)
        return CUR_ERROR_OUT_OF_MEMORY;
    unsigned result = DRIVER(cuArrayCreate_v2)(ret, shape);
    return holding_allocated(holding, result, (uintptr_t)*ret);
}

unsigned cuArray3DCreate_v2(cu_array *ret, const cu_array3d_shape *shape)
{
    int card = capped_card_of_device(current_device());
    if (card == NO_CARD || !ret || !shape)
        return DRIVER(cuArray3DCreate_v2)(ret, shape);
    struct holding *holding = reserve(card, shape, 1);
    if (!holding)
        return CUR_ERROR_OUT_OF_MEMORY;
    unsigned result = DRIVER(cuArray3DCreate_v2)(ret, shape);
    return holding_allocated(holding, result, (uintptr_t)*ret);
}

unsigned cuMipmappedArrayCreate(cu_mipmap *ret, const cu_array3d_shape *shape, unsigned levels)
{
    int card = capped_card_of_device(current_device());
    if (card == NO_CARD || !ret || !shape)
        return DRIVER(cuMipmappedArrayCreate)(ret, shape, levels);
    struct holding *holding = reserve(card, shape, levels);
    if (!holding)
        return CUR_ERROR_OUT_OF_MEMORY;
    unsigned result = DRIVER(cuMipmappedArrayCreate)(ret, shape, levels);
    return holding_allocated(holding, result, (uintptr_t)*ret);
}

unsigned cuArrayDestroy(cu_array array)
{
    struct holding *holding = holdings_take(HOLDING_ARRAY, (uintptr_t)array);
    return holdings_freed(holding, DRIVER(cuArrayDestroy)(array));
}

unsigned cuMipmappedArrayDestroy(cu_mipmap mipmap)
{
    struct holding *holding = holdings_take(HOLDING_ARRAY, (uintptr_t)mipmap);
    return holdings_freed(holding, DRIVER(cuMipmappedArrayDestroy)(mipmap));
}
