/* Two ways to group items that are known by their index. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Items sorted by a small key, and otherwise in their old order. */
struct buckets {
    uint32_t *items;  /* owned */
    uint32_t *starts; /* owned: key k has the items from starts[k] up to starts[k + 1] */
};

/* Keys are under `key_count`, or NONE for an item to leave out. */
struct buckets buckets_sort(const uint32_t *keys, size_t count, size_t key_count);
void buckets_free(struct buckets *buckets);

/* Disjoint sets, at first of one item each. */
uint32_t *sets_create(size_t count);

/* False if the two were in one set already. */
bool sets_join(uint32_t *sets, uint32_t a, uint32_t b);

/* Replaces each entry with the number of its set, in order of first appearance. Returns how many there are. */
uint32_t sets_number(uint32_t *sets, size_t count);

/* For qsort, of uint64_t. */
int compare_keys(const void *a, const void *b);

/* A key that sorts by a weight that is not negative, heaviest first, and then by the item in its low half. */
uint64_t heaviest_first(float weight, uint32_t item);
