/* Shows, by running at all, that a container's loader finds the driver's library by its soname. */
#include <stdio.h>

const char *nvmlErrorString(unsigned code);

int main(void)
{
    return puts(nvmlErrorString(0)) < 0;
}
