/* Programs size themselves by what the card says that it has, so it says the
 * share. */
#include "cards.h"
#include "driver.h"
#include "ledger.h"
#include "pools.h"
#include "share.h"

#include <sys/param.h>

/* Never promises more than the card itself has, in all or free. */
static ml_memory share_of(int card, uint64_t card_total, uint64_t card_free)
{
    uint64_t total = MIN(share()->memory_bytes[card], card_total);
    uint64_t used = ledger_used_bytes(card);
    used = MIN(used, total);
    return (ml_memory){.total = total, .free = MIN(total - used, card_free), .used = used};
}

unsigned cuMemGetInfo_v2(size_t *ret_free, size_t *ret_total)
{
    int card = capped_card_of_device(current_device());
    if (card == NO_CARD)
        return DRIVER(cuMemGetInfo_v2)(ret_free, ret_total);
    size_t card_free, card_total;
    unsigned result = DRIVER(cuMemGetInfo_v2)(&card_free, &card_total);
    if (result != CUR_SUCCESS)
        return result;
    pools_refresh();
    ml_memory memory = share_of(card, card_total, card_free);
    if (ret_free)
        *ret_free = memory.free;
    if (ret_total)
        *ret_total = memory.total;
    return result;
}

unsigned cuDeviceTotalMem_v2(size_t *ret, int device)
{
    unsigned result = DRIVER(cuDeviceTotalMem_v2)(ret, device);
    int card = result == CUR_SUCCESS ? capped_card_of_device(device) : NO_CARD;
    if (card != NO_CARD)
        *ret = MIN(*ret, share()->memory_bytes[card]);
    return result;
}

static int capped_card_of_nvml(ml_device device)
{
    return share()->caps_memory ? card_if_capped(card_of_nvml(device)) : NO_CARD;
}

unsigned nvmlDeviceGetMemoryInfo(ml_device device, ml_memory *ret)
{
    unsigned result = DRIVER(nvmlDeviceGetMemoryInfo)(device, ret);
    int card = result == ML_SUCCESS ? capped_card_of_nvml(device) : NO_CARD;
    if (card != NO_CARD)
        *ret = share_of(card, ret->total, ret->free);
    return result;
}

unsigned nvmlDeviceGetMemoryInfo_v2(ml_device device, ml_memory_v2 *ret)
{
    unsigned result = DRIVER(nvmlDeviceGetMemoryInfo_v2)(device, ret);
    int card = result == ML_SUCCESS ? capped_card_of_nvml(device) : NO_CARD;
    if (card != NO_CARD) {
        ml_memory memory = share_of(card, ret->total, ret->free);
        *ret = (ml_memory_v2){ret->version, memory.total, 0, memory.free, memory.used};
    }
    return result;
}
