/* `simulate command`: a whole bake on several farms, from its timeline on one rank. */
#pragma once

#define SIMULATE_COMMAND_USAGE "simulate command TIMELINE [gbits=100] [launch=0.5] HOSTS|TIMELINE..."

/* The words are those after "command". Returns the exit status. */
int simulate_command(int count, char **words);
