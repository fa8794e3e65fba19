/* Writes and reads the lit sides of double-sided triangles, and the backdrops. Rays and heuristics decide these
 * before the unwrap, so they are stored to keep another processor or release from deciding differently. Release
 * 1.0.0 wrote neither table. */
#include "coordinator/archive/parts.h"

#define RUN(name, member) FIELD(struct side_run, name, member, ELEMENT_U32)
static const struct h5_field run_fields[] = {
    RUN("mesh", mesh),
    RUN("primitive", primitive),
    RUN("first_triangle", first_triangle),
    RUN("triangle_count", triangle_count),
    RUN("lit", lit),
    {0},
};
static const struct h5_table run_table = {"/atlas/sides", sizeof(struct side_run), run_fields};

#define BACKDROP(name, member) FIELD(struct backdrop, name, member, ELEMENT_U32)
static const struct h5_field backdrop_fields[] = {BACKDROP("node", node), BACKDROP("material", material), {0}};
static const struct h5_table backdrop_table = {"/atlas/backdrops", sizeof(struct backdrop), backdrop_fields};

void sides_write(struct h5_file *h5, const struct sides *sides, const struct backdrops *backdrops)
{
    if (sides->run_count)
        table_write(h5, &run_table, sides->runs, sides->run_count);
    if (backdrops->count)
        table_write(h5, &backdrop_table, backdrops->items, backdrops->count);
}

struct backdrops archive_read_backdrops(struct archive *archive)
{
    struct h5_file *h5 = archive->h5;
    struct backdrops backdrops = {0};
    h5_enter_group(h5, "/atlas");
    if (h5_has(h5, "backdrops"))
        backdrops.items = table_read(h5, &backdrop_table, &backdrops.count);
    return backdrops;
}

void archive_read_sides(struct archive *archive, struct sides *sides)
{
    struct h5_file *h5 = archive->h5;
    h5_enter_group(h5, "/atlas");
    if (h5_has(h5, "sides"))
        sides->runs = table_read(h5, &run_table, &sides->run_count);
}
