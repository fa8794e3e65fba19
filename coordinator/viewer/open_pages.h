/* Keeps track of the pages that are open, so that a bake that ends can wait until they have its result. Any thread may
 * call these functions. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum { MOST_OPEN_PAGES = 64 };

/* Start with OPEN_PAGES_NONE. */
struct open_pages {
    pthread_mutex_t lock;
    struct open_page {
        uint64_t id;             /* which the page chose */
        uint64_t finished_epoch; /* the bake whose finished lightmaps it has, or 0 */
        double expected_by;      /* by clock_seconds; if it is silent until then, it counts as closed */
        bool has_left;
    } items[MOST_OPEN_PAGES];
    double loading_until; /* A page that is loading its scripts has no id yet. */
};

#define OPEN_PAGES_NONE ((struct open_pages){.lock = PTHREAD_MUTEX_INITIALIZER})

void open_pages_note_loading(struct open_pages *pages);
void open_pages_note_poll(struct open_pages *pages, uint64_t id, uint64_t finished_epoch);
void open_pages_note_leaving(struct open_pages *pages, uint64_t id);

/* Whether any open page lacks the finished lightmaps of that bake. */
bool open_pages_lack(struct open_pages *pages, uint64_t epoch);
