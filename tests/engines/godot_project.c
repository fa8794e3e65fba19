#include "tests/engines/godot_project.h"

#include <string.h>

enum { FINENESS = 4 }; /* pixels of Godot's, across each of ours */

/* Godot ends with status 0 even after errors in scripts and shaders. */
struct command *godot_checked(struct command *command)
{
    REQUIRE(CHECK_STATUS(command, 0));
    REQUIRE(CHECK_THAT(!strstr(command->err, "ERROR"), "Godot says: %s", command->err));
    return command;
}

void godot_create_project(const char *settings)
{
    struct bytes usual = test_read("tests/engines/godot.ini");
    test_write("project.godot", test_text("%.*s%s\n", (int)usual.size, (const char *)usual.data, settings));
    CHECK_STATUS(RUN("cp", "tests/engines/godot_draw.gd", test_path(".")), 0);
}

const char *godot_shot(const char *name, const char *scene, const char *members)
{
    return test_text("{\"file\": \"res://%s.floats\", \"level\": \"res://%s\", \"width\": %d, \"height\": %d, %s}",
                     name, scene, WIDTH * FINENESS, HEIGHT * FINENESS, members);
}

void godot_draw(const char *const *shots)
{
    const char *list = shots[0];
    while (*++shots)
        list = test_text("%s, %s", list, *shots);
    test_write("shots.json", test_text("[%s]", list));
    GODOT("--script", "godot_draw.gd");
}

struct exr_image godot_picture(const char *name)
{
    struct bytes file = test_read(test_path(test_text("%s.floats", name)));
    REQUIRE(file.size == sizeof(vec3) * WIDTH * HEIGHT * FINENESS * FINENESS);
    return (struct exr_image){WIDTH * FINENESS, HEIGHT * FINENESS, 3, (float *)file.data};
}

vec3 godot_place_of(struct exr_image image, vec3 point)
{
    struct view view = {EYE, {0, 0.3f, 0}, 40 * PI / 180, 1.5f};
    struct frame frame = view_frame(view);
    vec3 back = minus(EYE, point);
    float middle = image.height / 2.0f, pixels = middle / tanf(view.fov / 2) / dot3(back, frame.z);
    return (vec3){middle * view.aspect - pixels * dot3(back, frame.x), middle + pixels * dot3(back, frame.y), 0};
}

vec3 godot_seen_at(struct exr_image image, vec3 point)
{
    vec3 place = godot_place_of(image, point);
    return image_pixel(image, place.x, place.y);
}
