/* Runs Godot on the test's folder as a project, and reads what it draws. */
#pragma once

#include "tests/engines/pictures.h"

#define EYE ((vec3){2.5f, 3.5f, 5})
#define USUAL_CAMERA "\"camera\": {\"position\": [2.5, 3.5, 5], \"target\": [0, 0.3, 0], \"fov\": 40}"
#define GODOT_WORDS "tests/engines/godot.sh", test_path(".")
#define GODOT(...) godot_checked(RUN(GODOT_WORDS, __VA_ARGS__))

/* Ends the test unless Godot has succeeded and printed no error. */
struct command *godot_checked(struct command *command);

/* `settings` go at the end of project.godot, which is in its section [rendering]. */
void godot_create_project(const char *settings);

/* Returns a shot for godot_draw.gd, of a scene of the project. `members` are the optional ones. */
const char *godot_shot(const char *name, const char *scene, const char *members);
void godot_draw(const char *const *shots);
struct exr_image godot_picture(const char *name);

/* The place in a picture at which the usual camera sees a point, and the colour there. */
vec3 godot_place_of(struct exr_image image, vec3 point);
vec3 godot_seen_at(struct exr_image image, vec3 point);
