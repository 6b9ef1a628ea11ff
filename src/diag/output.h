// The files that dumps and recordings go to. All of these return a negative errno value on failure.
#ifndef GORO_DIAG_OUTPUT_H
#define GORO_DIAG_OUTPUT_H

#include "platform/compiler.h"

// Returns the descriptor of an empty file, or -EBUSY if another process has it open in this way.
int goro__output_open(const char *path);

// Writes all of it, even to a descriptor that does not block, and raises no signal.
int goro__output_write(int file, const void *bytes, size_t size);

// Returns `error` if that is not 0.
int goro__output_close(int file, int error);

#endif
