// The library's copies of the functions that have an inline body.
#define GORO__INLINE

#include <goro/mutex.h>
#include <goro/rwmutex.h>
