#include "diag/profile/mappings.h"

#include "platform/os.h"

#include <link.h>
#include <stdio.h>
#include <string.h>

struct listing {
    struct mapping *mappings;
    size_t count, room;
};

static void read_build_id(uintptr_t bias, const ElfW(Phdr) * notes, struct mapping *mapping) {
    const unsigned char *start = (const unsigned char *)(bias + notes->p_vaddr);
    size_t alignment = notes->p_align == 8 ? 8 : 4;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= notes->p_memsz;) {
        ElfW(Nhdr) note;
        memcpy(&note, start + at, sizeof note);
        size_t name = at + sizeof note, content = round_up(name + note.n_namesz, alignment);
        at = round_up(content + note.n_descsz, alignment);
        if (at > notes->p_memsz || note.n_type != NT_GNU_BUILD_ID || note.n_namesz != 4 ||
            memcmp(start + name, "GNU", 4) != 0 || note.n_descsz > sizeof mapping->build_id / 2) {
            continue;
        }
        for (size_t i = 0; i < note.n_descsz; i++) {
            snprintf(mapping->build_id + 2 * i, 3, "%02x", start[content + i]);
        }
    }
}

static int list_file(struct dl_phdr_info *file, size_t size, void *arg) {
    (void)size;
    struct listing *listing = arg;
    const ElfW(Phdr) *parts = file->dlpi_phdr, *end = parts + file->dlpi_phnum;
    struct mapping mapping = {0};
    for (const ElfW(Phdr) *part = parts; part < end; part++) {
        if (part->p_type == PT_NOTE) read_build_id(file->dlpi_addr, part, &mapping);
    }
    for (const ElfW(Phdr) *part = parts; part < end && listing->count < listing->room; part++) {
        if (part->p_type != PT_LOAD || !(part->p_flags & PF_X)) continue;
        size_t into_page = part->p_vaddr % goro__page_size();
        mapping.first_instruction = file->dlpi_addr + part->p_vaddr;
        mapping.start = mapping.first_instruction - into_page;
        mapping.end = mapping.start + round_up(into_page + part->p_memsz, goro__page_size());
        mapping.file_offset = part->p_offset - into_page;
        listing->mappings[listing->count++] = mapping;
    }
    return 0;
}

size_t goro__list_mappings(struct mapping *mappings, size_t room) {
    struct listing listing = {mappings, 0, room};
    dl_iterate_phdr(list_file, &listing);
    return listing.count;
}
