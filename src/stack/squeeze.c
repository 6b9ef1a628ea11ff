#include "stack/squeeze.h"

typedef uint64_t __attribute__((may_alias)) word;

static size_t bitmap_words(size_t size) {
    return round_up(size / sizeof(word), 64) / 64;
}

size_t goro__squeezed_size(const void *bytes, size_t size) {
    size_t count = bitmap_words(size);
    for (size_t i = 0; i < size / sizeof(word); i++) {
        count += ((const word *)bytes)[i] != 0;
    }
    return count * sizeof(word);
}

void goro__squeeze(void *squeezed, const void *bytes, size_t size) {
    word *bitmap = squeezed;
    word *next = bitmap + bitmap_words(size);
    for (size_t i = 0; i < size / sizeof(word); i++) {
        word value = ((const word *)bytes)[i];
        if (i % 64 == 0) bitmap[i / 64] = 0;
        if (value == 0) continue;
        bitmap[i / 64] |= (word)1 << i % 64;
        *next++ = value;
    }
}

void goro__expand(void *bytes, const void *squeezed, size_t size) {
    const word *bitmap = squeezed;
    const word *next = bitmap + bitmap_words(size);
    for (size_t i = 0; i < size / sizeof(word); i++) {
        if (bitmap[i / 64] >> i % 64 & 1) ((word *)bytes)[i] = *next++;
    }
}
