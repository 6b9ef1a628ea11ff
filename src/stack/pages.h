// What stacks ask of the kernel about their pages. Ranges are whole pages.
#ifndef GORO_STACK_PAGES_H
#define GORO_STACK_PAGES_H

#include "platform/compiler.h"

#include <sys/mman.h>
#include <sys/uio.h>

// MADV_POPULATE_WRITE and MADV_GUARD_INSTALL, which the headers of libc may lack.
enum { ADVICE_POPULATE = 23, ADVICE_GUARD = 102 };

// These say whether the kernel did it.
bool goro__pages_advise(char *start, char *end, int advice);
bool goro__pages_protect(char *start, char *end, int protection);

// Advises the ranges in order, in one system call where the kernel has one. Returns how many of
// them it got through.
size_t goro__pages_advise_each(const struct iovec *ranges, size_t count, int advice);

// Frees the pages. They read as zero afterwards, unless they are locked in memory.
void goro__pages_discard(char *start, char *end);

// Also frees the page tables, if the range is long enough to have some of its own. Returns true if
// it did, in which case the range is writable and has no guards.
bool goro__pages_renew(char *start, char *end);

// The same for ranges that hold no guards.
void goro__pages_renew_each(const struct iovec *ranges, size_t count);

#endif
