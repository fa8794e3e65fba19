#include "common/grouping.h"

#include <string.h>

#include "common/memory.h"
#include "kernels/portable.h"

struct buckets buckets_sort(const uint32_t *keys, size_t count, size_t key_count)
{
    struct buckets buckets = {allocate(count, sizeof(uint32_t)), allocate(key_count + 2, sizeof(uint32_t))};
    for (size_t i = 0; i < count; i++)
        if (keys[i] != NONE)
            buckets.starts[keys[i] + 2]++;
    for (size_t key = 0; key < key_count; key++)
        buckets.starts[key + 2] += buckets.starts[key + 1];
    for (size_t i = 0; i < count; i++)
        if (keys[i] != NONE)
            buckets.items[buckets.starts[keys[i] + 1]++] = i;
    return buckets;
}

void buckets_free(struct buckets *buckets)
{
    free(buckets->items);
    free(buckets->starts);
    *buckets = (struct buckets){0};
}

uint32_t *sets_create(size_t count)
{
    uint32_t *sets = allocate(count, sizeof *sets);
    for (size_t i = 0; i < count; i++)
        sets[i] = i;
    return sets;
}

/* An entry never points to a later item, so the root of a set is its first item. */
static uint32_t root_of(uint32_t *sets, uint32_t item)
{
    while (sets[item] != item)
        item = sets[item] = sets[sets[item]];
    return item;
}

bool sets_join(uint32_t *sets, uint32_t a, uint32_t b)
{
    a = root_of(sets, a);
    b = root_of(sets, b);
    sets[a > b ? a : b] = a > b ? b : a;
    return a != b;
}

uint32_t sets_number(uint32_t *sets, size_t count)
{
    uint32_t found = 0;
    for (size_t i = 0; i < count; i++)
        sets[i] = sets[i] == i ? found++ : sets[sets[i]];
    return found;
}

int compare_floats(const void *a, const void *b)
{
    float first = *(const float *)a, second = *(const float *)b;
    return (first > second) - (first < second);
}

int compare_keys(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

uint64_t heaviest_first(float weight, uint32_t item)
{
    uint32_t bits;
    memcpy(&bits, &weight, sizeof bits);
    return (uint64_t)~bits << 32 | item;
}
