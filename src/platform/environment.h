// How goro reads its environment variables.
#ifndef GORO_PLATFORM_ENVIRONMENT_H
#define GORO_PLATFORM_ENVIRONMENT_H

#include <stdlib.h>

// Returns NULL if it is unset or empty, or the program is set-user-id.
static inline const char *environment_variable(const char *name) {
    const char *text = secure_getenv(name);
    return text && *text ? text : NULL;
}

#endif
