/* The devices that were chosen for a pod's claims, as a hold keeps them. */
#include "model/dra/claim.h"

struct device_choices device_choices_copy(struct arena *arena, struct device_choices choices)
{
    struct device_choices copy;
    SPAN_COPY(arena, copy, choices);
    FOR_EACH (choice, copy) {
        object_retain(&choice->claim->meta);
        SPAN_COPY(arena, choice->grants, choice->grants);
        FOR_EACH (grant, choice->grants) {
            SPAN_COPY(arena, grant->consumed, grant->consumed);
            object_retain(&grant->claim->meta);
            if (grant->device) {
                object_retain(&grant->device->slice->meta);
                object_retain(&grant->device_class->meta);
            }
        }
    }
    return copy;
}

void device_choices_release(struct device_choices choices)
{
    FOR_EACH (choice, choices) {
        FOR_EACH (grant, choice->grants) {
            object_release(&grant->claim->meta);
            if (grant->device) {
                object_release(&grant->device->slice->meta);
                object_release(&grant->device_class->meta);
            }
        }
        object_release(&choice->claim->meta);
    }
}

const struct device_choice *device_choices_find(struct device_choices choices, const char *key)
{
    FOR_EACH (choice, choices)
        if (text_equal(choice->claim->meta.key, key))
            return choice;
    return NULL;
}
