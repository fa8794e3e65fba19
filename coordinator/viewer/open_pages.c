#include "coordinator/viewer/open_pages.h"

#include "common/clock.h"

/* A page polls at least every 10 seconds, so the first allows for a link that drops two polls in a row. */
static const double longest_silence = 30, longest_loading = 3;

/* A new page takes the place of the one that was heard from longest ago. */
static struct open_page *find_or_add(struct open_pages *pages, uint64_t id)
{
    struct open_page *oldest = pages->items;
    for (struct open_page *page = pages->items; page < pages->items + MOST_OPEN_PAGES; page++) {
        if (page->id == id)
            return page;
        if (page->expected_by < oldest->expected_by)
            oldest = page;
    }
    pages->loading_until = 0;
    *oldest = (struct open_page){.id = id};
    return oldest;
}

void open_pages_note_loading(struct open_pages *pages)
{
    pthread_mutex_lock(&pages->lock);
    pages->loading_until = clock_seconds() + longest_loading;
    pthread_mutex_unlock(&pages->lock);
}

void open_pages_note_poll(struct open_pages *pages, uint64_t id, uint64_t finished_epoch)
{
    pthread_mutex_lock(&pages->lock);
    struct open_page *page = find_or_add(pages, id);
    page->finished_epoch = finished_epoch;
    page->expected_by = clock_seconds() + longest_silence;
    pthread_mutex_unlock(&pages->lock);
}

/* The page stays in the list, since its last poll may arrive after this. */
void open_pages_note_leaving(struct open_pages *pages, uint64_t id)
{
    pthread_mutex_lock(&pages->lock);
    find_or_add(pages, id)->has_left = true;
    pthread_mutex_unlock(&pages->lock);
}

bool open_pages_lack(struct open_pages *pages, uint64_t epoch)
{
    double now = clock_seconds();
    pthread_mutex_lock(&pages->lock);
    bool lack = now < pages->loading_until;
    for (const struct open_page *page = pages->items; page < pages->items + MOST_OPEN_PAGES; page++)
        lack |= !page->has_left && now < page->expected_by && page->finished_epoch != epoch;
    pthread_mutex_unlock(&pages->lock);
    return lack;
}
