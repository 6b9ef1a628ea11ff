// The formats are .eh_frame_hdr and .eh_frame, with DWARF's call frame instructions. All reading is
// done inside dl_iterate_phdr, which keeps the file from being unloaded.
#include "platform/frame_rule.h"

#include "platform/cpu.h"

#include <link.h>
#include <string.h>

enum { UNSIGNED_32 = 0x03, RELATIVE_32 = 0x1b, INDEXED_32 = 0x3b }; // encodings of addresses
enum { OPERATION_LOAD = 0x06, OPERATION_REGISTER_PLUS = 0x70 };     // in expressions

enum instruction {
    NOTHING = 0x00,
    ADVANCE_8 = 0x02,
    ADVANCE_16 = 0x03,
    ADVANCE_32 = 0x04,
    SAVE_ANY = 0x05,
    RESTORE_ANY = 0x06,
    REMEMBER = 0x0a,
    RECALL = 0x0b,
    END = 0x0c,
    END_REGISTER = 0x0d,
    END_OFFSET = 0x0e,
    END_EXPRESSION = 0x0f,
    SAVE_BY_EXPRESSION = 0x10,
    SIGN_RETURN_ADDRESS = 0x2d,
    ARGUMENTS_SIZE = 0x2e,
    // These carry an operand in their low six bits.
    ADVANCE = 0x40,
    SAVE = 0x80,
    RESTORE = 0xc0,
};

struct reader {
    const uint8_t *next;
    intptr_t code_unit, data_unit;
    uintptr_t address, target; // that the rule has been brought to; that it is wanted for
    struct frame_rule rule, initial, remembered;
    struct formula ignored;
};

// ---- Numbers

static uintptr_t read_fixed(struct reader *reader, size_t size) {
    uintptr_t value = 0;
    memcpy(&value, reader->next, size);
    reader->next += size;
    return value;
}

static intptr_t read_leb128(struct reader *reader, bool is_signed) {
    uintptr_t value = 0, weight = 1;
    uint8_t byte;
    do {
        byte = *reader->next++;
        value += (byte & 0x7f) * weight;
        weight <<= 7;
    } while (byte & 0x80);
    return (intptr_t)(is_signed && byte & 0x40 ? value - weight : value);
}

static intptr_t read_unsigned(struct reader *reader) {
    return read_leb128(reader, false);
}

// ---- Instructions

static enum base base_of(intptr_t number) {
    if (number == DWARF_STACK_POINTER) return BASE_STACK_POINTER;
    return number == DWARF_FRAME_POINTER ? BASE_FRAME_POINTER : BASE_UNKNOWN;
}

static struct formula *formula_of(struct reader *reader, struct frame_rule *rule, intptr_t number) {
    if (number == DWARF_RETURN_ADDRESS) return &rule->return_address;
    return number == DWARF_FRAME_POINTER ? &rule->frame_pointer : &reader->ignored;
}

// It knows the two forms that gcc uses for a frame that it has realigned.
static struct formula read_expression(struct reader *reader) {
    intptr_t size = read_unsigned(reader);
    const uint8_t *end = reader->next + size;
    struct formula formula = {.base = base_of(*reader->next++ - OPERATION_REGISTER_PLUS)};
    if (formula.base != BASE_UNKNOWN) formula.offset = read_leb128(reader, true);
    formula.loads = reader->next < end && *reader->next == OPERATION_LOAD;
    if (reader->next + formula.loads != end) formula.base = BASE_UNKNOWN;
    reader->next = end;
    return formula;
}

static void save(struct reader *reader, intptr_t number) {
    *formula_of(reader, &reader->rule, number) =
        (struct formula){BASE_FRAME_END, true, read_unsigned(reader) * reader->data_unit};
}

static void save_by_expression(struct reader *reader, intptr_t number) {
    struct formula place = read_expression(reader);
    *formula_of(reader, &reader->rule, number) =
        (struct formula){place.loads ? BASE_UNKNOWN : place.base, true, place.offset};
}

static void restore(struct reader *reader, intptr_t number) {
    *formula_of(reader, &reader->rule, number) = *formula_of(reader, &reader->initial, number);
}

static void advance(struct reader *reader, uintptr_t units) {
    reader->address += units * (uintptr_t)reader->code_unit;
}

static bool execute(struct reader *reader) {
    struct formula *end = &reader->rule.end;
    uint8_t byte = *reader->next++, operand = byte % ADVANCE;
    switch (byte < ADVANCE ? byte : byte - operand) {
    case NOTHING:
    case SIGN_RETURN_ADDRESS:
        break;
    case ARGUMENTS_SIZE:
        read_unsigned(reader);
        break;
    case ADVANCE:
        advance(reader, operand);
        break;
    case ADVANCE_8:
        advance(reader, read_fixed(reader, 1));
        break;
    case ADVANCE_16:
        advance(reader, read_fixed(reader, 2));
        break;
    case ADVANCE_32:
        advance(reader, read_fixed(reader, 4));
        break;
    case SAVE:
        save(reader, operand);
        break;
    case SAVE_ANY:
        save(reader, read_unsigned(reader));
        break;
    case SAVE_BY_EXPRESSION:
        save_by_expression(reader, read_unsigned(reader));
        break;
    case RESTORE:
        restore(reader, operand);
        break;
    case RESTORE_ANY:
        restore(reader, read_unsigned(reader));
        break;
    case REMEMBER:
        reader->remembered = reader->rule;
        break;
    case RECALL:
        // Compilers do not nest these. If somebody does, the outer rule is unknown.
        reader->rule = reader->remembered;
        reader->remembered = (struct frame_rule){0};
        break;
    case END:
        *end = (struct formula){.base = base_of(read_unsigned(reader))};
        end->offset = read_unsigned(reader);
        break;
    case END_REGISTER:
        end->base = base_of(read_unsigned(reader));
        break;
    case END_OFFSET:
        end->offset = read_unsigned(reader);
        break;
    case END_EXPRESSION:
        *end = read_expression(reader);
        break;
    default:
        return false;
    }
    return true;
}

static bool execute_until(struct reader *reader, const uint8_t *end) {
    while (reader->next < end && reader->address < reader->target) {
        if (!execute(reader)) return false;
    }
    return true;
}

// ---- Entries

// Returns where the entry ends.
static const uint8_t *open_entry(struct reader *reader, const uint8_t *entry) {
    reader->next = entry;
    size_t size = read_fixed(reader, 4);
    return reader->next + size;
}

// The entry that several functions have in common.
static bool read_common_entry(struct reader *reader, const uint8_t *entry) {
    const uint8_t *end = open_entry(reader, entry);
    reader->next += 4 + 1; // its tag and version
    const char *extensions = (const char *)reader->next;
    reader->next += strlen(extensions) + 1;
    // The data of R, which is how addresses are encoded, must come last. B has none.
    const char *encoding = strchr(extensions, 'R');
    if (*extensions != 'z' || !encoding || (encoding[1] && encoding[1] != 'B')) return false;
    reader->code_unit = read_unsigned(reader);
    reader->data_unit = read_leb128(reader, true);
    if (read_unsigned(reader) != DWARF_RETURN_ADDRESS) return false;
    size_t data_size = (size_t)read_unsigned(reader);
    reader->next += data_size;
    return reader->next[-1] == RELATIVE_32 && execute_until(reader, end);
}

static struct frame_rule read_rule(const uint8_t *entry, uintptr_t function, uintptr_t target) {
    struct reader reader = {
        .address = function, .target = target, .rule.frame_pointer.base = BASE_FRAME_POINTER};
    const uint8_t *end = open_entry(&reader, entry);
    const uint8_t *common = entry + 4 - read_fixed(&reader, 4);
    const uint8_t *size_field = reader.next + 4;
    if (!read_common_entry(&reader, common)) return (struct frame_rule){0};
    reader.initial = reader.rule;

    reader.next = size_field;
    if (target - function > read_fixed(&reader, 4)) return (struct frame_rule){0};
    size_t data_size = (size_t)read_unsigned(&reader);
    reader.next += data_size;
    return execute_until(&reader, end) ? reader.rule : (struct frame_rule){0};
}

// ---- Finding the entry

// Its offsets count from its own start.
struct index {
    uint8_t encodings[4];
    int32_t entries;
    uint32_t count;
    struct {
        int32_t function, entry;
    } sorted[];
};

static uintptr_t function_at(const struct index *index, size_t position) {
    return (uintptr_t)index + (uintptr_t)index->sorted[position].function;
}

static struct frame_rule look_up(const struct index *index, uintptr_t return_address) {
    static const uint8_t usual[] = {1, RELATIVE_32, UNSIGNED_32, INDEXED_32};
    if (memcmp(index->encodings, usual, sizeof usual) != 0) return (struct frame_rule){0};
    size_t next = 0; // the first function that does not start below the address
    for (size_t end = index->count; next < end;) {
        size_t middle = (next + end) / 2;
        if (function_at(index, middle) < return_address) {
            next = middle + 1;
        } else {
            end = middle;
        }
    }
    if (next == 0) return (struct frame_rule){0};

    uintptr_t function = function_at(index, next - 1);
    const uint8_t *entry = (const uint8_t *)index + index->sorted[next - 1].entry;
    struct frame_rule rule = read_rule(entry, function, return_address);
    rule.function = function;
    if (next < index->count && function_at(index, next) == return_address) {
        rule.only_callee = cpu_direct_callee(return_address);
        if (!rule.only_callee) return (struct frame_rule){0};
    }
    return rule;
}

struct search {
    uintptr_t return_address;
    struct frame_rule rule;
};

static int search_file(struct dl_phdr_info *file, size_t size, void *arg) {
    (void)size;
    struct search *search = arg;
    const struct index *index = NULL;
    bool holds_call = false;
    for (size_t i = 0; i < file->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &file->dlpi_phdr[i];
        uintptr_t start = file->dlpi_addr + segment->p_vaddr;
        uintptr_t offset = search->return_address - start;
        if (segment->p_type == PT_GNU_EH_FRAME) index = (const struct index *)start;
        holds_call |= segment->p_type == PT_LOAD && segment->p_flags & PF_R &&
                      offset >= DIRECT_CALL_SIZE && offset <= segment->p_memsz;
    }
    if (holds_call && index) search->rule = look_up(index, search->return_address);
    return holds_call;
}

struct frame_rule goro__frame_rule(uintptr_t return_address) {
    struct search search = {.return_address = return_address};
    dl_iterate_phdr(search_file, &search);
    return search.rule;
}
