#include "common/lease.h"

#include <stdlib.h>

size_t lease_answer_size(const struct lease_terms *terms, uint32_t layers)
{
    if (terms->kind == LEASE_CULLING)
        return terms->item_count;
    return sizeof(vec4) * terms->item_count * (terms->kind == LEASE_PROBES ? PROBE_TERMS : texel_term_count(layers));
}

void lease_destroy(struct lease *lease)
{
    if (!lease)
        return;
    free(lease->items);
    free(lease->answer);
    free(lease);
}
