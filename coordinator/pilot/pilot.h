/* A small bake before the real one, which learns where light comes from. It is a function of the job alone. */
#pragma once

#include "coordinator/import/model.h"

/* Gives the scene its guide, unless the job has no roulette or no bounce, or is too small to repay one. */
bool pilot_guide(const struct job *job, const struct model *model, struct scene *scene, struct error *error);
