#include "gpu/check.h"

const struct stage_names STAGES[STAGE_COUNT] = {
    [STAGE_PCI_DEVICE] = {"pci-device", "NoPCIDevice"},
    [STAGE_KERNEL_MODULE] = {"kernel-module", "KernelModuleNotLoaded"},
    [STAGE_DEVICE_NODES] = {"device-nodes", "DeviceNodesMissing"},
    [STAGE_LIBRARY] = {"library", "DriverLibraryUnusable"},
    [STAGE_RUNTIME] = {"runtime", "RuntimeNotConfigured"},
    [STAGE_REGISTRATION] = {"registration", "NotRegistered"},
    [STAGE_ALLOCATABLE] = {"allocatable", "NotAllocatable"},
};

const char *check_status_name(enum check_status status)
{
    static const char *const names[] = {"passed", "skipped", "warning", "pending", "failed"};
    return names[status];
}

const struct check *checks_worst(const struct checks *checks)
{
    const struct check *worst = NULL;
    FOR_EACH (check, *checks)
        if (!worst || check->status > worst->status ||
            (check->status == worst->status && check->stage < worst->stage))
            worst = check;
    return worst;
}

bool checks_allow(const struct checks *checks)
{
    const struct check *worst = checks_worst(checks);
    return !worst || worst->status < CHECK_PENDING;
}
