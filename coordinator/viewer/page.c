#include "coordinator/viewer/page.h"

#include <string.h>

#include "common/embed.h"

#define PAGE_FILES(X)                     \
    X(style, "css", "text/css")           \
    X(icon, "svg", "image/svg+xml")       \
    X(bookmark, "js", "text/javascript")  \
    X(camera, "js", "text/javascript")    \
    X(clipboard, "js", "text/javascript") \
    X(controls, "js", "text/javascript")  \
    X(dom, "js", "text/javascript")       \
    X(exposure, "js", "text/javascript")  \
    X(facts, "js", "text/javascript")     \
    X(follower, "js", "text/javascript")  \
    X(legend, "js", "text/javascript")    \
    X(lightmaps, "js", "text/javascript") \
    X(link, "js", "text/javascript")      \
    X(locator, "js", "text/javascript")   \
    X(main, "js", "text/javascript")      \
    X(meter, "js", "text/javascript")     \
    X(mixer, "js", "text/javascript")     \
    X(modes, "js", "text/javascript")     \
    X(objects, "js", "text/javascript")   \
    X(probes, "js", "text/javascript")    \
    X(program, "js", "text/javascript")   \
    X(renderer, "js", "text/javascript")  \
    X(scene, "js", "text/javascript")     \
    X(shaders, "js", "text/javascript")   \
    X(status, "js", "text/javascript")    \
    X(tables, "js", "text/javascript")    \
    X(targets, "js", "text/javascript")   \
    X(views, "js", "text/javascript")     \
    X(warnings, "js", "text/javascript")

EMBED(page_index, "coordinator/viewer/page/index.html");

#define EMBED_FILE(name, extension, type) EMBED(page_##name, "coordinator/viewer/page/" #name "." extension);
PAGE_FILES(EMBED_FILE)

#define LIST_FILE(name, extension, type) {#name "." extension, type, page_##name},
static const struct page_file {
    const char *name, *type, *text;
} files[] = {{"", "text/html", page_index}, PAGE_FILES(LIST_FILE)};

struct reply page_file(const char *name)
{
    for (const struct page_file *file = files; file < files + COUNT_OF(files); file++)
        if (strcmp(name, file->name) == 0)
            return (struct reply){200, file->type, {duplicate(file->text, strlen(file->text), 1), strlen(file->text)}};
    return reply_text(404, "Not found.");
}
