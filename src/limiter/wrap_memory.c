/* Plain, managed, pitched and virtual memory. */
#include "cards.h"
#include "driver.h"
#include "holdings.h"

enum {
    USUAL_PITCH_ALIGNMENT = 512
};

unsigned cuMemAlloc_v2(cu_pointer *ret, size_t bytes)
{
    int card = capped_card_of_device(current_device());
    if (card == NO_CARD || !ret)
        return DRIVER(cuMemAlloc_v2)(ret, bytes);
    struct holding *holding = holding_reserve_in_context(HOLDING_POINTER, card, bytes);
    if (!holding)
        return CUR_ERROR_OUT_OF_MEMORY;
    unsigned result = DRIVER(cuMemAlloc_v2)(ret, bytes);
    return holding_allocated(holding, result, *ret);
}

unsigned cuMemAllocManaged(cu_pointer *ret, size_t bytes, unsigned flags)
{
    int card = capped_card_of_device(current_device());
    if (card == NO_CARD || !ret)
        return DRIVER(cuMemAllocManaged)(ret, bytes, flags);
    struct holding *holding = holding_reserve_in_context(HOLDING_POINTER, card, bytes);
    if (!holding)
        return CUR_ERROR_OUT_OF_MEMORY;
    unsigned result = DRIVER(cuMemAllocManaged)(ret, bytes, flags);
    return holding_allocated(holding, result, *ret);
}

/* Only the driver knows the pitch, so the usual one is reserved and then
 * corrected. */
unsigned cuMemAllocPitch_v2(cu_pointer *ret, size_t *ret_pitch, size_t width, size_t height,
                            unsigned element_bytes)
{
    int card = capped_card_of_device(current_device());
    if (card == NO_CARD || !ret || !ret_pitch)
        return DRIVER(cuMemAllocPitch_v2)(ret, ret_pitch, width, height, element_bytes);
    uint64_t pitch = size_add(width, -width % USUAL_PITCH_ALIGNMENT);
    struct holding *holding =
        holding_reserve_in_context(HOLDING_POINTER, card, size_multiply(pitch, height));
    if (!holding)
        return CUR_ERROR_OUT_OF_MEMORY;
    unsigned result = DRIVER(cuMemAllocPitch_v2)(ret, ret_pitch, width, height, element_bytes);
    if (result == CUR_SUCCESS && !holding_resize(holding, size_multiply(*ret_pitch, height))) {
        DRIVER(cuMemFree_v2)(*ret);
        result = CUR_ERROR_OUT_OF_MEMORY;
    }
    return holding_allocated(holding, result, *ret);
}

unsigned cuMemFree_v2(cu_pointer pointer)
{
    struct holding *holding = holdings_take(HOLDING_POINTER, pointer);
    return holdings_freed(holding, DRIVER(cuMemFree_v2)(pointer));
}

unsigned cuMemCreate(cu_handle *ret, size_t bytes, const cu_memory_properties *properties,
                     unsigned long long flags)
{
    bool on_device = properties && properties->location.type == CUK_MEM_LOCATION_TYPE_DEVICE;
    int card = on_device ? capped_card_of_device(properties->location.id) : NO_CARD;
    if (card == NO_CARD || !ret)
        return DRIVER(cuMemCreate)(ret, bytes, properties, flags);
    struct holding *holding = holding_reserve(HOLDING_HANDLE, card, bytes, NULL);
    if (!holding)
        return CUR_ERROR_OUT_OF_MEMORY;
    unsigned result = DRIVER(cuMemCreate)(ret, bytes, properties, flags);
    return holding_allocated(holding, result, *ret);
}

unsigned cuMemRetainAllocationHandle(cu_handle *ret, void *address)
{
    unsigned result = DRIVER(cuMemRetainAllocationHandle)(ret, address);
    if (result == CUR_SUCCESS)
        holdings_add_handle((uintptr_t)address, *ret);
    return result;
}

unsigned cuMemRelease(cu_handle handle)
{
    struct holding *holding = holdings_take(HOLDING_HANDLE, handle);
    return holdings_freed(holding, DRIVER(cuMemRelease)(handle));
}

unsigned cuMemMap(cu_pointer address, size_t bytes, size_t offset, cu_handle handle,
                  unsigned long long flags)
{
    unsigned result = DRIVER(cuMemMap)(address, bytes, offset, handle, flags);
    if (result == CUR_SUCCESS)
        holdings_add_mapping(handle, address, bytes);
    return result;
}

unsigned cuMemUnmap(cu_pointer address, size_t bytes)
{
    struct holding *mappings = holdings_take_mappings(address, bytes);
    return holdings_freed(mappings, DRIVER(cuMemUnmap)(address, bytes));
}
