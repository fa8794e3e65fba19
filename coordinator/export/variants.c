#include "coordinator/export/variants.h"

#include "common/memory.h"

/* Marks an original's index as taken, and returns whether it was still free. */
static bool reserve_slot(struct variants *variants, json_int_t original)
{
    char *key = text_format("%lld", original);
    bool vacant = json_array_get(variants->list, original) && !json_object_get(variants->known, key);
    json_object_set_new(variants->known, key, json_true());
    free(key);
    return vacant;
}

void variants_keep(struct variants *variants, json_int_t original)
{
    reserve_slot(variants, original);
}

json_int_t variants_place(struct variants *variants, json_int_t original, json_t *copy)
{
    char *text = json_dumps(copy, JSON_COMPACT | JSON_ENCODE_ANY), *key = text_format("%lld %s", original, text);
    if (!json_object_get(variants->known, key)) {
        bool vacant = reserve_slot(variants, original);
        json_int_t index = vacant ? original : (json_int_t)json_array_size(variants->list);
        json_object_set_new(variants->known, key, json_integer(index));
        if (vacant)
            json_array_set(variants->list, index, copy);
        else
            json_array_append(variants->list, copy);
    }
    json_int_t index = json_integer_value(json_object_get(variants->known, key));
    json_decref(copy);
    free(key);
    free(text);
    return index;
}
