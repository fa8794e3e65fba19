/* Parses a command's arguments against its list of flags, from which its help is also made. */
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "common/error.h"

/* A list of flags ends with one that has no name. */
struct flag {
    const char *name;  /* "--output" may also be written "-o" */
    const char *value; /* what help calls it; NULL if it takes none */
    const char *help;
};

struct arguments;

struct cli_command {
    const char *name;
    const char *operand; /* what help calls it; NULL if it takes none */
    const char *purpose;
    const struct flag *flags;
    const struct flag *more_flags; /* that it shares with another, or NULL */

    /* Returns the exit status, which on failure is the error's fault. */
    int (*run)(const struct arguments *arguments, struct error *error);
};

struct given_flag {
    const struct flag *flag;
    const char *value;
};

struct arguments {
    char *const *words; /* from the command's name on, up to a NULL */
    double start;       /* of the process, by clock_seconds */
    const char *operand;
    struct given_flag *flags; /* owned; in the order given */
    size_t flag_count;
    bool wants_help;
};

/* Fills in the rest of `arguments` from its `words`. */
bool arguments_parse(struct arguments *arguments, const struct cli_command *command, struct error *error);
void command_print_help(const struct cli_command *command, FILE *out);

/* The last value given, "" for a flag that takes none, or NULL. */
const char *flag_value(const struct arguments *arguments, const char *name);

/* All the values given, in an array that the caller owns. */
const char **flag_values(const struct arguments *arguments, const char *name, size_t *count);

/* Each leaves the result alone if the flag was not given. */
bool flag_count(const struct arguments *arguments, const char *name, unsigned least, unsigned most, unsigned *count,
                struct error *error);
bool flag_duration(const struct arguments *arguments, const char *name, double *seconds, struct error *error);
bool flag_mebibytes(const struct arguments *arguments, const char *name, unsigned *mebibytes, struct error *error);

/* Reads a flag whose value is listed like "auto|cpu". The result is the index of the choice. */
bool flag_choice(const struct arguments *arguments, const char *name, unsigned *choice, struct error *error);

/* The value of -o, or else the operand with this extension in place of its own. The caller owns it. */
char *output_path(const struct arguments *arguments, const char *extension);
