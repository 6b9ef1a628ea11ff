// The form in which a frozen stack's bytes are kept: a bit for each word, and then the words that
// are not zero. Buffers that have never been filled thus cost almost nothing.
//
// Sizes are in bytes and whole words. Nothing here calls memcpy, because a sanitizer's would object
// to the red zones between the user's variables.
#ifndef GORO_STACK_SQUEEZE_H
#define GORO_STACK_SQUEEZE_H

#include "platform/compiler.h"

size_t goro__squeezed_size(const void *bytes, size_t size);
void goro__squeeze(void *squeezed, const void *bytes, size_t size);

// `bytes` must hold zeros, and those that stay so are not touched.
void goro__expand(void *bytes, const void *squeezed, size_t size);

#endif
