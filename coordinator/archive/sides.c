/* What was decided by rays or rules of thumb before the unwrap. It is kept so that another processor or release cannot
 * decide otherwise. Release 1.0.0 wrote neither table. */
#include "coordinator/archive/parts.h"

#define RUN(name, member) FIELD(struct side_run, name, member, CELL_U32)
static const struct field run_fields[] = {
    RUN("mesh", mesh),
    RUN("primitive", primitive),
    RUN("first_triangle", first_triangle),
    RUN("triangle_count", triangle_count),
    RUN("lit", lit),
    {0},
};
static const struct table run_table = {"/atlas/sides", sizeof(struct side_run), run_fields};

#define BACKDROP(name, member) FIELD(struct backdrop, name, member, CELL_U32)
static const struct field backdrop_fields[] = {BACKDROP("node", node), BACKDROP("material", material), {0}};
static const struct table backdrop_table = {"/atlas/backdrops", sizeof(struct backdrop), backdrop_fields};

void sides_write(struct store *store, const struct sides *sides, const struct backdrops *backdrops)
{
    if (sides->run_count)
        table_write(store, &run_table, sides->runs, sides->run_count);
    if (backdrops->count)
        table_write(store, &backdrop_table, backdrops->items, backdrops->count);
}

struct backdrops archive_read_backdrops(struct archive *archive)
{
    struct store *store = archive->store;
    struct backdrops backdrops = {0};
    store_enter(store, "/atlas");
    if (store_has(store, "backdrops"))
        backdrops.items = table_read(store, &backdrop_table, &backdrops.count);
    return backdrops;
}

void archive_read_sides(struct archive *archive, struct sides *sides)
{
    struct store *store = archive->store;
    store_enter(store, "/atlas");
    if (store_has(store, "sides"))
        sides->runs = table_read(store, &run_table, &sides->run_count);
}
