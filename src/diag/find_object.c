// A musl toolchain that wraps a glibc system's gcc has an unwinder that calls glibc's
// _dl_find_object. The build points the private unwinder here instead: see cmake/backtrace.cmake.
#include <link.h>
#include <stdint.h>

#ifndef __GLIBC__

// The start of glibc's struct dl_find_object. The unwinder reads only the last of these.
struct found_object {
    uint64_t flags;
    void *start, *end, *link_map;
    void *eh_frame_header;
};

int goro__find_object(void *address, struct found_object *found);

struct search {
    uintptr_t address;
    struct found_object *found;
};

static int examine(struct dl_phdr_info *module, size_t size, void *arg) {
    (void)size;
    struct search *search = arg;
    int holds_address = 0;
    *search->found = (struct found_object){0};
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME) search->found->eh_frame_header = (void *)start;
        if (segment->p_type == PT_LOAD) holds_address |= search->address - start < segment->p_memsz;
    }
    return holds_address;
}

__attribute__((used)) int goro__find_object(void *address, struct found_object *found) {
    return dl_iterate_phdr(examine, &(struct search){(uintptr_t)address, found}) ? 0 : -1;
}

#endif
