// pprof's format, profile.proto. Functions and lines are looked up here, so the file can be read
// without the program.
#ifndef GORO_DIAG_PROFILE_PPROF_H
#define GORO_DIAG_PROFILE_PPROF_H

#include "diag/profile/samples.h"

// Nothing may be adding to the profile. Returns 0 or a negative errno value.
int goro__pprof_write(const struct profile *profile, int file);

#endif
