#include "platform/os.h"
#include "platform/sanitizer.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

size_t goro__page_size(void) {
    return getauxval(AT_PAGESZ);
}

void *goro__map(size_t size) {
    int saved = errno;
    goro__race_hide_begin(); // or the mapping counts as a write by the caller
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    goro__race_hide_end();
    errno = saved;
    if (memory == MAP_FAILED) return NULL;
    SYSTEM_CALL(SYS_madvise, memory, size, MADV_NOHUGEPAGE);
    return memory;
}

void *goro__map_aligned(size_t size_and_alignment) {
    size_t size = size_and_alignment;
    char *memory = goro__map(2 * size);
    if (!memory) return NULL;
    // Mappings are placed downwards, so keeping the highest part lets neighbours merge.
    size_t before = size - (uintptr_t)memory % size;
    goro__unmap(memory, before);
    if (before < size) goro__unmap(memory + before + size, size - before);
    return memory + before;
}

void goro__unmap(void *memory, size_t size) {
    int saved = errno;
    munmap(memory, size);
    errno = saved;
}

static bool is_limited(int resource) {
    uint64_t limits[2];
    return SYSTEM_CALL(SYS_prlimit64, 0, resource, NULL, limits) == 0 && limits[0] != UINT64_MAX;
}

const char *goro__memory_limit(void) {
    if (is_limited(RLIMIT_AS)) return "address space is limited by ulimit -v";
    if (is_limited(RLIMIT_DATA)) return "writable address space is limited by ulimit -d";
    char policy[4];
    if (goro__read_text("/proc/sys/vm/overcommit_memory", policy, sizeof policy) > 0 &&
        policy[0] == '2') {
        return "vm.overcommit_memory is 2, so stacks count in full against the commit limit";
    }
    return "see vm.max_map_count and the memory that is free";
}
