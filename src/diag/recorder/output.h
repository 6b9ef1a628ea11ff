// The files that recorders write. All of these return a negative errno value on failure.
#ifndef GORO_DIAG_RECORDER_OUTPUT_H
#define GORO_DIAG_RECORDER_OUTPUT_H

#include "platform/compiler.h"

// Returns the descriptor of an empty file, or -EBUSY if another process has it open in this way.
int goro__output_open(const char *path);

int goro__output_write(int file, const void *bytes, size_t size);

// Returns `error` if that is not 0.
int goro__output_close(int file, int error);

#endif
