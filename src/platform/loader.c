#include "platform/os.h"

#include <dlfcn.h>

// Weak, because before glibc 2.34 these are in a library that the program may not have.
#pragma weak dladdr
#pragma weak dlsym
#pragma weak dlclose

void *goro__pin_own_code(void) {
    static const char landmark;
    Dl_info info;
    if (!dlsym || !dladdr || !dladdr(&landmark, &info)) return NULL;
    int saved = errno;
    // Naming it directly would make the linker warn about every static program.
    __typeof__(dlopen) *open = dlsym(RTLD_DEFAULT, "dlopen");
    void *pin = open ? open(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    errno = saved;
    return pin;
}

void goro__unpin_own_code(void *pin) {
    if (pin) dlclose(pin);
}
