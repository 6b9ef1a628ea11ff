#include "diag/table.h"

#include <string.h>

enum { BUCKET_BITS = 16, BUCKETS_SIZE = sizeof(void *) << BUCKET_BITS };

bool goro__table_open(struct table *table, size_t limit) {
    *table = (struct table){.grows = !limit};
    if (!goro__region_extend(&table->region, limit ? limit : BUCKETS_SIZE)) return false;
    table->buckets = goro__region_take(&table->region, BUCKETS_SIZE);
    return true;
}

void goro__table_close(struct table *table) {
    goro__region_free(&table->region);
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

struct table_entry *goro__table_entry(struct table *table, const void *key, size_t size) {
    struct table_entry **bucket = &table->buckets[bucket_of(key, size)], *entry;
    for (entry = *bucket; entry; entry = entry->next_in_bucket) {
        if (entry->size == size && memcmp(entry->key, key, size) == 0) return entry;
    }
    if (!table->grows && !goro__region_has_room(&table->region, sizeof *entry + size)) return NULL;
    entry = goro__region_take(&table->region, sizeof *entry + size);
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
