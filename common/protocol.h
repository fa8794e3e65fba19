/* What the coordinator and its workers say to each other. Ranks run the same build, so structs travel as they are. */
#pragma once

#include <stdatomic.h>

#include "common/layout.h"
#include "common/lease.h"
#include "kernels/guide_tables.h"

/* Messages between two ranks arrive in the order sent. No exchange involves a third, so a lost rank holds up nobody. */
enum message_kind {
    /* To a worker. */
    MESSAGE_SCENE,    /* `scene`, with its arrays as data: build the BVH; it supersedes what is unsent */
    MESSAGE_GUIDE,    /* `guide`, likewise; it follows each scene, even if it is empty: build the kernels */
    MESSAGE_LAYOUT,   /* `layout`, likewise: a run begins; answered by READY or FAILURE */
    MESSAGE_LEASE,    /* `terms`, with the items as data; answered by ANSWER, or after a FAILURE not at all */
    MESSAGE_UNLOAD,   /* let go of the scene and the layout; answered by UNLOADED */
    MESSAGE_SHUTDOWN, /* the last word; it overtakes all that is waiting */

    /* To the coordinator. */
    MESSAGE_OPENED,   /* the data describes the worker's device; sent again with each scene */
    MESSAGE_READY,    /* for leases of this run */
    MESSAGE_ANSWER,   /* `receipt`, with the lease's answer as data */
    MESSAGE_FAILURE,  /* the data is a struct error; the worker is out of this run */
    MESSAGE_UNLOADED, /* nothing reads the scene any more */
    MESSAGE_WAKE,     /* from another thread of rank 0, which has left it something to see to */

    /* These never reach a mailbox. */
    MESSAGE_HEARTBEAT,    /* either way, when nothing else has been sent for a while */
    MESSAGE_SHUTDOWN_ACK, /* answers DISMISS */

    /* These are never sent: they are news of the rank named. */
    MESSAGE_SILENT, /* not heard for some seconds */
    MESSAGE_GONE,   /* not heard for a minute, or reported dead */
    MESSAGE_ALIVE,  /* heard again */
};

/* What comes with an answer. */
struct answer_header {
    uint64_t id; /* of the lease */
    struct ray_counts rays;
    double seconds; /* that the worker has had work, since its previous answer */
};

struct message {
    enum message_kind kind;
    int rank;     /* where it goes; once received, where it came from */
    uint32_t run; /* of the latest LAYOUT, so that what is left over from an earlier run is known */
    union {
        struct scene scene;
        struct guide guide;
        struct layout layout;
        struct lease_spec spec;
        struct answer_header answer_header;
    };
    uint64_t size;
    void *data;                   /* owned, with any other sharers */
    atomic_uint *reference_count; /* or NULL */
};

/* Frees the data, unless others still share it. */
void message_release(struct message *message);

static inline bool message_has_arrays(enum message_kind kind)
{
    return kind == MESSAGE_SCENE || kind == MESSAGE_GUIDE || kind == MESSAGE_LAYOUT;
}

/* Copies the arrays of such a message into its data, for another process. */
void message_pack(struct message *message);

/* Points those arrays into the data. Leaves other messages as they are. */
void message_unpack(struct message *message);
