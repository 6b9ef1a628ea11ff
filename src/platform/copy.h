// Copying values whose size is known only at run time, and is usually small.
#ifndef GORO_PLATFORM_COPY_H
#define GORO_PLATFORM_COPY_H

#include "platform/compiler.h"

#include <string.h>

static ALWAYS_INLINE void copy_value(void *to, const void *from, size_t size) {
    if (size == 8) {
        memcpy(to, from, 8);
    } else if (size == 4) {
        memcpy(to, from, 4);
    } else if (size % 8 == 0 && size <= 32) {
        // A wider load would stall on the narrow stores that have just built the value.
        for (size_t done = 0; done < size; done += 8) {
            memcpy((char *)to + done, (const char *)from + done, 8);
            __asm__("" : "+r"(done)); // keeps the loop from becoming a call
        }
    } else {
        memcpy(to, from, size);
    }
}

#endif
