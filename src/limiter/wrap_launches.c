/* Everything that starts a kernel. With no compute cap, a launch costs one test
 * and one call. */
#include "pools.h"
#include "share.h"
#include "streams.h"
#include "throttle.h"

#include <sys/param.h>

#define RETURN_THROTTLED(on_stream, launch)                                                        \
    do {                                                                                           \
        if (!share()->compute_percent)                                                             \
            return launch;                                                                         \
        struct turn turn = throttle_wait(on_stream);                                               \
        throttle_start(&turn);                                                                     \
        return throttle_end(&turn, launch);                                                        \
    } while (0)

#define KERNEL_ARGUMENTS                                                                           \
    function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, parameters

unsigned cuLaunchKernel(KERNEL_PARAMETERS, void **extra)
{
    RETURN_THROTTLED(stream, DRIVER(cuLaunchKernel)(KERNEL_ARGUMENTS, extra));
}

unsigned cuLaunchKernel_ptsz(KERNEL_PARAMETERS, void **extra)
{
    RETURN_THROTTLED(stream_per_thread(stream),
                     DRIVER(cuLaunchKernel_ptsz)(KERNEL_ARGUMENTS, extra));
}

unsigned cuLaunchCooperativeKernel(KERNEL_PARAMETERS)
{
    RETURN_THROTTLED(stream, DRIVER(cuLaunchCooperativeKernel)(KERNEL_ARGUMENTS));
}

unsigned cuLaunchCooperativeKernel_ptsz(KERNEL_PARAMETERS)
{
    RETURN_THROTTLED(stream_per_thread(stream),
                     DRIVER(cuLaunchCooperativeKernel_ptsz)(KERNEL_ARGUMENTS));
}

unsigned cuLaunchKernelEx(const cu_launch_config *config, cu_function function, void **parameters,
                          void **extra)
{
    RETURN_THROTTLED(config ? config->hStream : NULL,
                     DRIVER(cuLaunchKernelEx)(config, function, parameters, extra));
}

unsigned cuLaunchKernelEx_ptsz(const cu_launch_config *config, cu_function function,
                               void **parameters, void **extra)
{
    RETURN_THROTTLED(stream_per_thread(config ? config->hStream : NULL),
                     DRIVER(cuLaunchKernelEx_ptsz)(config, function, parameters, extra));
}

unsigned cuGraphLaunch(cu_graph graph, cu_stream stream)
{
    pools_expect_graphs();
    RETURN_THROTTLED(stream, DRIVER(cuGraphLaunch)(graph, stream));
}

unsigned cuGraphLaunch_ptsz(cu_graph graph, cu_stream stream)
{
    pools_expect_graphs();
    RETURN_THROTTLED(stream_per_thread(stream), DRIVER(cuGraphLaunch_ptsz)(graph, stream));
}

unsigned cuLaunch(cu_function function)
{
    RETURN_THROTTLED(NULL, DRIVER(cuLaunch)(function));
}

unsigned cuLaunchGrid(cu_function function, int width, int height)
{
    RETURN_THROTTLED(NULL, DRIVER(cuLaunchGrid)(function, width, height));
}

unsigned cuLaunchGridAsync(cu_function function, int width, int height, cu_stream stream)
{
    RETURN_THROTTLED(stream, DRIVER(cuLaunchGridAsync)(function, width, height, stream));
}

unsigned cuLaunchCooperativeKernelMultiDevice(cu_device_launch *launches, unsigned count,
                                              unsigned flags)
{
    struct turn turns[MOST_CARDS];
    unsigned timed = share()->compute_percent && launches ? MIN(count, MOST_CARDS) : 0;
    for (unsigned i = 0; i < timed; i++)
        turns[i] = throttle_wait(launches[i].hStream);
    for (unsigned i = 0; i < timed; i++)
        throttle_start(&turns[i]);
    unsigned result = DRIVER(cuLaunchCooperativeKernelMultiDevice)(launches, count, flags);
    for (unsigned i = 0; i < timed; i++)
        throttle_end(&turns[i], result);
    return result;
}
