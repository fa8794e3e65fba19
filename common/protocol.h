/* The messages between the coordinator and its workers. All ranks run the same build, so structs are sent as raw
 * bytes. */
#pragma once

#include <stdatomic.h>

#include "common/layout.h"
#include "common/lease.h"
#include "common/light_cache.h"
#include "kernels/guide_tables.h"

/* Messages between two ranks arrive in the order sent. Only the data of a broadcast may pass through a
 * third rank, and common/relay.h has a way round one that is lost. */
enum message_kind {
    /* To a worker. */
    MESSAGE_SCENE,    /* `scene`, with its arrays as data: build the BVH; it supersedes what is unsent */
    MESSAGE_GUIDE,    /* `guide`, likewise; it follows each scene, even if it is empty: build the kernels */
    MESSAGE_LAYOUT,   /* `layout`, likewise: a run begins; answered by READY or FAILURE */
    MESSAGE_CACHE,    /* `cache`, likewise: the next phase of the light cache, in this run */
    MESSAGE_LEASE,    /* `spec`, with the items as data; answered by ANSWER unless the worker has failed */
    MESSAGE_UNLOAD,   /* release the scene and the layout; answered by UNLOADED */
    MESSAGE_SHUTDOWN, /* the final message; queued messages are dropped */

    /* To the coordinator. */
    MESSAGE_OPENED,   /* the data describes the worker's device; sent again with each scene */
    MESSAGE_READY,    /* the worker can take leases of this run */
    MESSAGE_ANSWER,   /* `answer_header`, with the lease's answer as data */
    MESSAGE_FAILURE,  /* the data is a struct error; the worker is out of this run */
    MESSAGE_UNLOADED, /* nothing reads the scene any more */
    MESSAGE_WAKE,     /* another thread of rank 0 has changed something that the loop must look at */

    /* Between rank 0's dispatcher of tasks and the other ranks' servers. `run` numbers the stage. */
    MESSAGE_TASKS_BEGIN, /* `task.kind`, with the stage's parameters as data; answered by TASKS_READY, or not at all */
    MESSAGE_TASKS_READY, /* asks for `task.wanted` tasks */
    MESSAGE_TASK,        /* `task.number`, with its input as data; answered by TASK_RESULT unless it fails */
    MESSAGE_TASK_RESULT, /* `task.number`, with the result as data; it asks for `task.wanted` more */
    MESSAGE_TASKS_END,

    /* These never reach a role's mailbox. */
    MESSAGE_FETCH,        /* asks for the `relayed` bytes, and for no earlier ones; answered by PIECEs */
    MESSAGE_PIECE,        /* the `relayed` bytes, as data */
    MESSAGE_HEARTBEAT,    /* either way, when nothing else has been sent for a while */
    MESSAGE_SHUTDOWN_ACK, /* answers SHUTDOWN */

    /* These are never sent. They are made locally, when the named rank's liveness changes. */
    MESSAGE_SILENT, /* not heard for some seconds */
    MESSAGE_GONE,   /* not heard for a minute, or reported dead */
    MESSAGE_ALIVE,  /* heard again */
};

/* The fixed-size part of an answer. */
struct answer_header {
    uint64_t id; /* of the lease */
    struct ray_counts rays;
    double seconds; /* the worker's busy time since its previous answer */
};

struct task_header {
    uint32_t kind; /* an enum task_kind */
    uint32_t wanted;
    uint64_t number;
};

/* Bytes [first, end) of the stream of relayed broadcasts. */
struct byte_range {
    uint64_t first, end;
};

struct message {
    enum message_kind kind;
    int rank;     /* the destination; once received, the source */
    uint32_t run; /* that of the latest LAYOUT, which tells leftovers of an earlier run apart */
    union {
        struct scene scene;
        struct guide guide;
        struct layout layout;
        struct cache_update cache;
        struct lease_spec spec;
        struct answer_header answer_header;
        struct task_header task;
    };
    struct byte_range relayed; /* in a broadcast: its data, if that must be fetched, and otherwise empty */
    uint64_t size;
    uint64_t data_offset;         /* where the bytes to send begin in the data; 0 once received */
    void *data;                   /* owned, and shared among the copies of a broadcast */
    atomic_uint *reference_count; /* NULL if the data is not shared */
};

/* Frees the data, unless other copies of the message still refer to it. */
void message_release(struct message *message);

/* Returns a copy that shares the data. Each of the two must be released. */
struct message message_share(struct message *message);

static inline bool message_has_arrays(enum message_kind kind)
{
    return kind == MESSAGE_SCENE || kind == MESSAGE_GUIDE || kind == MESSAGE_LAYOUT || kind == MESSAGE_CACHE;
}

/* Copies the arrays of such a message into its data, for another process. */
void message_pack(struct message *message);
uint64_t message_packed_size(struct message message);

/* Points those arrays into the data. Leaves other messages as they are. */
void message_unpack(struct message *message);
