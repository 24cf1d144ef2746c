/* Asks CUDA for 2000 MiB twice, and prints the card's size and both answers. */
#include <dlfcn.h>
#include <stdio.h>

#define CALL(name, parameters, ...) ((int(*) parameters)dlsym(driver, #name))(__VA_ARGS__)

int main(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context;
    size_t available, total;
    if (!driver || CALL(cuInit, (unsigned), 0) ||
        CALL(cuDevicePrimaryCtxRetain, (void **, int), &context, 0) ||
        CALL(cuCtxSetCurrent, (void *), context) ||
        CALL(cuMemGetInfo_v2, (size_t *, size_t *), &available, &total))
        return 1;

    printf("%zu", total >> 20);
    for (int i = 0; i < 2; i++) {
        unsigned long long address;
        printf(" %d", CALL(cuMemAlloc_v2, (unsigned long long *, size_t), &address, 2000UL << 20));
    }
    return 0;
}
