/* Which bakes are the same one, continued. */
#pragma once

#include "coordinator/bake.h"

/* Of a bake that has been imported. It goes by what the files hold, so moving them changes nothing. */
struct identity identity_of(const struct bake *bake);
bool identity_equal(const struct identity *a, const struct identity *b);

/* For a message, such as "lights, settings; job keys: bounces". The caller owns it. */
char *identity_changes(const struct identity *old, const json_t *old_job, const struct bake *bake);
