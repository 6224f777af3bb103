/* Stands in for libpmix before release 4, which has another code for the loss of its server. It links the
 * real library under the name libnewer.so, and passes on a handler only if that code is among its events. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>

enum { OLD_LOST_CONNECTION = -101, LOST_CONNECTION = -61 };

typedef int registrar(int*, size_t, void*, size_t, void*, void*, void*);

int PMIx_Register_event_handler(int* codes, size_t count, void* details, size_t detail_count, void* handler,
                                void* done, void* context) {
    static int newer = LOST_CONNECTION;
    registrar* const real = (registrar*)dlsym(dlopen("libnewer.so", RTLD_NOW), __func__);
    for (size_t i = 0; i < count; i++)
        if (codes[i] == OLD_LOST_CONNECTION)
            return real(&newer, 1, details, detail_count, handler, done, context);
    return 0;
}
