#include "common/protocol.h"

#include <assert.h>

#include "common/memory.h"
#include "common/parallel.h"

enum pack_step { MEASURE, COPY, POINT };

void message_release(struct message *message)
{
    if (!message->reference_count || atomic_fetch_sub(message->reference_count, 1) == 1) {
        free(message->data);
        free(message->reference_count);
    }
    message->data = message->reference_count = NULL;
}

struct message message_share(struct message *message)
{
    if (!message->data)
        return *message;
    if (!message->reference_count) {
        message->reference_count = allocate(1, sizeof *message->reference_count);
        atomic_init(message->reference_count, 1);
    }
    ++*message->reference_count;
    return *message;
}

/* Each array starts at a multiple of 16 bytes and has room after it, since vector loads may read past its end. */
static void *place_array(struct message *message, enum pack_step step, void *array, size_t size)
{
    size_t start = message->size;
    message->size += size / 16 * 16 + 32;
    if (step == MEASURE || !size)
        return size ? array : NULL;
    char *place = (char *)message->data + start;
    return step == COPY ? parallel_copy(place, array, size) : place;
}

static void place_arrays(struct message *message, enum pack_step step)
{
    message->size = 0;
#define PLACE(type, name, count) whole->name = place_array(message, step, whole->name, sizeof(type) * whole->count);
    if (message->kind == MESSAGE_SCENE) {
        struct scene *whole = &message->scene;
        SCENE_ARRAYS(PLACE)
    } else if (message->kind == MESSAGE_GUIDE) {
        struct guide *whole = &message->guide;
        GUIDE_ARRAYS(PLACE)
    } else if (message->kind == MESSAGE_CACHE) {
        struct cache_update *whole = &message->cache;
        PLACE(uint32_t, entries, entry_count)
    } else {
        struct layout *whole = &message->layout;
        LAYOUT_ARRAYS(PLACE)
    }
#undef PLACE
}

uint64_t message_packed_size(struct message message)
{
    place_arrays(&message, MEASURE);
    return message.size;
}

void message_pack(struct message *message)
{
    assert(message_has_arrays(message->kind) && !message->data);
    message->data = allocate(message_packed_size(*message), 1);
    place_arrays(message, COPY);
}

void message_unpack(struct message *message)
{
    if (message_has_arrays(message->kind))
        place_arrays(message, POINT);
}
