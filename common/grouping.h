/* Counting sort and union-find, for items that are identified by their index. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The result of a stable counting sort by a small key. */
struct buckets {
    uint32_t *items;  /* owned */
    uint32_t *starts; /* owned: key k has the items from starts[k] up to starts[k + 1] */
};

/* Keys are under `key_count`, or NONE for an item to leave out. */
struct buckets buckets_sort(const uint32_t *keys, size_t count, size_t key_count);
void buckets_free(struct buckets *buckets);

/* Creates a union-find structure in which each item is a set of its own. The caller frees it. */
uint32_t *sets_create(size_t count);

/* Returns false if the two were already in the same set. */
bool sets_join(uint32_t *sets, uint32_t a, uint32_t b);

/* Replaces each entry with the number of its set, in order of first appearance. Returns how many there are. */
uint32_t sets_number(uint32_t *sets, size_t count);

/* These compare two uint64_t, and two floats, for qsort. */
int compare_keys(const void *a, const void *b);
int compare_floats(const void *a, const void *b);

/* Returns a sort key that orders by descending weight and then by item, which is in its low half. The weight must
 * not be negative. */
uint64_t heaviest_first(float weight, uint32_t item);
