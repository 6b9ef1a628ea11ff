// The clock, and sleeping.
#ifndef GORO_TIME_H
#define GORO_TIME_H

#include <goro/base.h>

GORO_BEGIN_DECLS

// Returns the time in nanoseconds on a clock that never goes back. Only differences have meaning.
GORO_API int64_t goro_now(void);

// Waits for at least `duration` while other goroutines run. Returns at once if it is not positive.
GORO_API void goro_sleep(goro_duration duration);

GORO_END_DECLS

#endif
