/* Helpers for the tests that run several ranks. */
#pragma once

#include "tests/support/baked.h"

/* A lit room with a crate named "Crate". The keys are test_job's. */
const char *room_job(const char *keys);

/* The innermost process of a rank, under a launcher that the test started. */
pid_t process_of_rank(const struct command *launcher, int rank);

/* Waits for a checkpoint that holds work of that rank. */
void await_work_of(struct command *bake, const char *archive, int rank);

size_t times_said(const struct command *command, const char *text);

/* Runs the tests with that prefix as ranks: the words start mpirun. */
#define RUN_AS_RANKS(prefix, ...) RUN("mpirun", __VA_ARGS__, test_build_path("run-tests"), prefix)
