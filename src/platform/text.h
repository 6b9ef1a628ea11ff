// Making the program's strings safe to print.
#ifndef GORO_PLATFORM_TEXT_H
#define GORO_PLATFORM_TEXT_H

#include "platform/compiler.h"

// Copies as many whole characters as fit in `size` bytes with a terminator, and returns the length.
// The copy is valid UTF-8 on one line: whatever is not becomes '?'. NULL counts as empty.
size_t goro__copy_text(char *copy, size_t size, const char *text);

#endif
