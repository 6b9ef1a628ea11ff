#include "platform/os.h"

#include <dlfcn.h>

// Weak, so that a static program links without the loader.
#pragma weak dladdr
#pragma weak dlopen
#pragma weak dlclose

void *goro__pin_own_code(void) {
    static const char landmark;
    Dl_info info;
    if (!dlopen || !dladdr || !dladdr(&landmark, &info)) return NULL;
    int saved = errno;
    void *pin = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    errno = saved;
    return pin;
}

void goro__unpin_own_code(void *pin) {
    if (pin) dlclose(pin);
}
