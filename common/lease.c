#include "common/lease.h"

#include <stdlib.h>

static size_t row_size(const struct lease_spec *spec, uint32_t layers)
{
    return sizeof(vec4) * (spec->kind == LEASE_PROBES ? PROBE_TERMS : texel_term_count(layers));
}

size_t lease_items_size(const struct lease_spec *spec, uint32_t layers)
{
    return spec->item_count * (sizeof(struct lease_item) + (lease_carries_sums(spec) ? row_size(spec, layers) : 0));
}

size_t lease_answer_size(const struct lease_spec *spec, uint32_t layers)
{
    if (spec->kind == LEASE_CULLING)
        return spec->item_count;
    return spec->item_count * (row_size(spec, layers) + (spec->multipass_end ? sizeof(struct texel_outcome) : 0));
}

void lease_destroy(struct lease *lease)
{
    if (!lease)
        return;
    free(lease->items);
    free(lease->answer);
    free(lease);
}
