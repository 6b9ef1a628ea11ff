#include "platform/text.h"

// Controls, line breaks, and what turns the direction of the text after it.
static bool disturbs_output(uint32_t code) {
    return code < ' ' || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

// Returns the length of the first character, or 0 if it is malformed.
static size_t decode(const unsigned char *text, uint32_t *code) {
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    *code = text[0];
    if (*code < 0x80) return 1;
    size_t length = (size_t)__builtin_clz(~(*code << 24));
    if (length < 2 || length > 4) return 0;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80) return 0;
        *code = *code << 6 | (text[i] & 0x3f);
    }
    bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least[length] || *code > 0x10ffff || is_surrogate ? 0 : length;
}

size_t goro__copy_text(char *copy, size_t size, const char *text) {
    size_t used = 0;
    while (text && *text) {
        uint32_t code;
        size_t length = decode((const unsigned char *)text, &code);
        bool kept = length > 0 && !disturbs_output(code);
        if (used + (kept ? length : 1) >= size) break;
        if (!kept) copy[used++] = '?';
        for (size_t i = 0; kept && i < length; i++) {
            copy[used++] = text[i];
        }
        text += length ? length : 1;
    }
    copy[used] = '\0';
    return used;
}
