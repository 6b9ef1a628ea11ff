// Buffered text for a descriptor, without stdio's locks.
#ifndef GORO_DIAG_PRINTER_H
#define GORO_DIAG_PRINTER_H

#include "platform/compiler.h"

struct printer {
    int fd;
    int error; // the first, after which nothing more is written
    size_t used;
    char buffer[4096];
};

// Prints at most PRINT_LIMIT bytes.
enum { PRINT_LIMIT = 2048 };
__attribute__((format(printf, 2, 3))) void goro__print(struct printer *printer, const char *format,
                                                       ...);

// Prints a line for each frame but those inside goro. It needs a large stack.
void goro__print_frames(struct printer *printer, const uintptr_t *addresses, size_t depth);

// Returns 0 or the first error.
int goro__printer_flush(struct printer *printer);

#endif
