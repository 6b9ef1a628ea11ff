// Stacks are slots of large mappings, one size to an arena:
//
//     [ header | guard, stack | guard, stack | ... ]
#include "platform/cpu.h"
#include "platform/list.h"
#include "platform/spin_lock.h"
#include "stack/guard.h"
#include "stack/stack.h"

enum { MAX_SLOTS = 1024, SIZE_CLASSES = 31, STAGGER_LINES = 27 };
#define ARENA_SIZE ((size_t)512 << 20)

struct arena {
    struct arena *next; // among all arenas
    struct link link;   // in its class's list, while it has a vacant slot
    char *slots;
    size_t stack_size, stride, mapped_size;
    unsigned slot_count, vacant_count;
    uint16_t vacant[MAX_SLOTS]; // the most recently used is last
    bool reserved[MAX_SLOTS];
    bool guarded[MAX_SLOTS]; // belongs to whoever has reserved the slot
};

static struct spin_lock lock;
static _Atomic(struct arena *) arenas; // read without the lock by the overflow handler
static struct size_class {
    struct list with_room;
    unsigned slot_count;
} classes[SIZE_CLASSES];

size_t goro__stack_round_size(size_t size) {
    return (size_t)2 << (63 - __builtin_clzl(size - 1));
}

static struct size_class *class_of(size_t rounded_size) {
    return &classes[__builtin_ctzl(rounded_size)];
}

static bool add_arena(struct size_class *class, size_t stack_size) {
    // With an odd number of pages in a slot, tops spread over the sets of the TLB. The extra page
    // also makes up for the stagger.
    size_t page = goro__page_size();
    size_t stride = (round_up(GUARD_SIZE + stack_size, page) + page) | page;
    // Each arena doubles the class, so a small program reserves little address space.
    size_t count = class->slot_count + 1;
    if (count > MAX_SLOTS) count = MAX_SLOTS;
    if (count > ARENA_SIZE / stride) count = ARENA_SIZE / stride + 1;

    size_t header_size = round_up(sizeof(struct arena), page);
    struct arena *arena = goro__map(header_size + count * stride);
    if (!arena) return false;
    arena->slots = (char *)arena + header_size;
    arena->stack_size = stack_size;
    arena->stride = stride;
    arena->mapped_size = header_size + count * stride;
    arena->slot_count = arena->vacant_count = (unsigned)count;
    for (size_t i = 0; i < count; i++) {
        arena->vacant[i] = (uint16_t)(count - 1 - i);
    }
    class->slot_count += arena->slot_count;
    list_append(&class->with_room, &arena->link);
    arena->next = load_relaxed(&arenas);
    store_release(&arenas, arena);
    return true;
}

// Tops are staggered, or they would all compete for the same few sets of the data cache.
static struct stack stack_in(struct arena *arena, size_t slot) {
    char *end = arena->slots + (slot + 1) * arena->stride;
    return (struct stack){end - slot * 5 % STAGGER_LINES * CACHE_LINE, arena};
}

int goro__stack_reserve(size_t size, struct stack *stack) {
    size = goro__stack_round_size(size);
    struct size_class *class = class_of(size);
    spin_lock(&lock);
    if (!class->with_room.first && !add_arena(class, size)) {
        spin_unlock(&lock);
        return -ENOMEM;
    }
    struct arena *arena = CONTAINER_OF(class->with_room.first, struct arena, link);
    size_t slot = arena->vacant[--arena->vacant_count];
    arena->reserved[slot] = true;
    if (arena->vacant_count == 0) list_remove(&class->with_room, &arena->link);
    spin_unlock(&lock);

    *stack = stack_in(arena, slot);
    int error = arena->guarded[slot] ? 0 : goro__guard_install(arena->slots + slot * arena->stride);
    arena->guarded[slot] = !error;
    if (error) goro__stack_release(*stack);
    return error;
}

void goro__stack_release(struct stack stack) {
    struct arena *arena = stack.arena;
    size_t slot = (size_t)(stack.top - 1 - arena->slots) / arena->stride;
    spin_lock(&lock);
    if (arena->vacant_count == 0)
        list_prepend(&class_of(arena->stack_size)->with_room, &arena->link);
    arena->vacant[arena->vacant_count++] = (uint16_t)slot;
    arena->reserved[slot] = false;
    spin_unlock(&lock);
}

size_t goro__stack_size(struct stack stack) {
    return stack.arena->stack_size;
}

bool goro__stack_find_by_guard(const void *address, struct stack *stack) {
    for (struct arena *arena = load_acquire(&arenas); arena; arena = arena->next) {
        size_t offset = (uintptr_t)address - (uintptr_t)arena->slots;
        if (offset / arena->stride < arena->slot_count && offset % arena->stride < GUARD_SIZE) {
            *stack = stack_in(arena, offset / arena->stride);
            return true;
        }
    }
    return false;
}

void goro__stack_each(void (*visit)(struct stack stack, void *arg), void *arg) {
    for (struct arena *arena = load_acquire(&arenas); arena; arena = arena->next) {
        for (size_t slot = 0; slot < arena->slot_count; slot++) {
            if (arena->reserved[slot]) visit(stack_in(arena, slot), arg);
        }
    }
}

void goro__stack_free_all(void) {
    struct arena *arena = atomic_exchange(&arenas, NULL);
    while (arena) {
        struct arena *next = arena->next;
        *class_of(arena->stack_size) = (struct size_class){0};
        goro__unmap(arena, arena->mapped_size);
        arena = next;
    }
}
