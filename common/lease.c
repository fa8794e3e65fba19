#include "common/lease.h"

#include <stdlib.h>

static size_t row_size(const struct lease_terms *terms, uint32_t layers)
{
    return sizeof(vec4) * (terms->kind == LEASE_PROBES ? PROBE_TERMS : texel_term_count(layers));
}

size_t lease_items_size(const struct lease_terms *terms, uint32_t layers)
{
    return terms->item_count * (sizeof(struct lease_item) + (lease_brings_sums(terms) ? row_size(terms, layers) : 0));
}

size_t lease_answer_size(const struct lease_terms *terms, uint32_t layers)
{
    if (terms->kind == LEASE_CULLING)
        return terms->item_count;
    return terms->item_count * (row_size(terms, layers) + (terms->course_end ? sizeof(struct outcome) : 0));
}

void lease_destroy(struct lease *lease)
{
    if (!lease)
        return;
    free(lease->items);
    free(lease->answer);
    free(lease);
}
