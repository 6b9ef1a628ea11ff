#include "diag/profile/table.h"

#include "platform/os.h"

#include <string.h>

enum { BUCKET_BITS = 16, BUCKETS_SIZE = sizeof(void *) << BUCKET_BITS, GROWTH = 1 << 20 };

struct table_chunk {
    struct table_chunk *older;
    size_t size, used;
};

static bool add_chunk(struct table *table, size_t size) {
    struct table_chunk *chunk = goro__map(size);
    if (!chunk) return false;
    *chunk = (struct table_chunk){table->chunk, size, sizeof *chunk};
    table->chunk = chunk;
    return true;
}

bool goro__table_open(struct table *table, size_t limit) {
    *table = (struct table){.buckets = goro__map(BUCKETS_SIZE), .grows = !limit};
    if (table->buckets && add_chunk(table, limit ? limit : GROWTH)) return true;
    goro__table_close(table);
    return false;
}

void goro__table_close(struct table *table) {
    for (struct table_chunk *chunk = table->chunk, *older; chunk; chunk = older) {
        older = chunk->older;
        goro__unmap(chunk, chunk->size);
    }
    if (table->buckets) goro__unmap(table->buckets, BUCKETS_SIZE);
    *table = (struct table){0};
}

static size_t bucket_of(const char *key, size_t size) {
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, key + at, size - at < sizeof word ? size - at : sizeof word);
        hash = ((hash >> 29 | hash << 35) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return hash >> (64 - BUCKET_BITS);
}

static struct table_entry *make_room(struct table *table, size_t size) {
    if (table->chunk->size - table->chunk->used < size &&
        !(table->grows && add_chunk(table, size + GROWTH))) {
        return NULL;
    }
    void *room = (char *)table->chunk + table->chunk->used;
    table->chunk->used += size;
    return room;
}

struct table_entry *goro__table_entry(struct table *table, const void *key, size_t size) {
    struct table_entry **bucket = &table->buckets[bucket_of(key, size)], *entry;
    for (entry = *bucket; entry; entry = entry->next_in_bucket) {
        if (entry->size == size && memcmp(entry->key, key, size) == 0) return entry;
    }
    entry = make_room(table, round_up(sizeof *entry + size, alignof(struct table_entry)));
    if (!entry) return NULL;
    entry->number = table->count++;
    entry->size = (uint32_t)size;
    memcpy(entry->key, key, size);
    entry->next_in_bucket = *bucket;
    *bucket = entry;
    *(table->last ? &table->last->next : &table->first) = entry;
    table->last = entry;
    return entry;
}
