#include "coordinator/cli/arguments.h"

#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "common/memory.h"

static const struct flag *find_flag(const struct flag *flags, const char *name, size_t length)
{
    for (const struct flag *flag = flags; flag && flag->name; flag++)
        if (strlen(flag->name) == length && strncmp(flag->name, name, length) == 0)
            return flag;
    return NULL;
}

/* Moves `at` past the flag's value, if that is a word of its own. */
static bool take_flag(struct arguments *arguments, const struct cli_command *command, char *const **at,
                      struct error *error)
{
    const char *word = strcmp(**at, "-o") == 0 ? "--output" : **at;
    size_t length = strcspn(word, "=");
    const struct flag *flag = find_flag(command->flags, word, length);
    if (!flag)
        flag = find_flag(command->more_flags, word, length);
    if (!flag)
        return fail(error, "%s has no flag %s; see `lightfarm %s --help`", command->name, **at, command->name);
    if (!flag->value && word[length])
        return fail(error, "%s takes no value", flag->name);
    const char *value = !flag->value ? "" : word[length] ? word + length + 1 : *++*at;
    if (flag->value && (!value || !*value))
        return fail(error, "%s needs a value: %s %s", flag->name, flag->name, flag->value);
    APPEND(arguments->flags, arguments->flag_count, (struct given_flag){flag, value});
    return true;
}

bool arguments_parse(struct arguments *arguments, const struct cli_command *command, struct error *error)
{
    assert(arguments->words[0] && !arguments->flag_count);
    bool flags_ended = false;
    for (char *const *at = arguments->words + 1; *at; at++) {
        if (flags_ended || **at != '-') {
            if (arguments->operand || !command->operand)
                return fail(error, "%s did not expect '%s'; see `lightfarm %s --help`", command->name, *at,
                            command->name);
            arguments->operand = *at;
        } else if (strcmp(*at, "--") == 0) {
            flags_ended = true;
        } else if (strcmp(*at, "--help") == 0 || strcmp(*at, "-h") == 0) {
            arguments->wants_help = true;
            return true;
        } else if (!take_flag(arguments, command, &at, error)) {
            return false;
        }
    }
    if (command->operand && !arguments->operand)
        return fail(error, "usage: lightfarm %s %s; see `lightfarm %s --help`", command->name, command->operand,
                    command->name);
    return true;
}

static void print_flags(const struct flag *flags, FILE *out)
{
    enum { HELP_COLUMN = 31 };
    for (const struct flag *flag = flags; flag && flag->name; flag++) {
        int length = fprintf(out, "  %s%s %s", strcmp(flag->name, "--output") == 0 ? "-o, " : "", flag->name,
                             flag->value ? flag->value : "");
        fprintf(out, "%*s %s\n", length < HELP_COLUMN ? HELP_COLUMN - length : 1, "", flag->help);
    }
}

void command_print_help(const struct cli_command *command, FILE *out)
{
    fprintf(out, "Usage: lightfarm %s%s%s%s\n\n%s.\n%s", command->name, command->operand ? " " : "",
            command->operand ? command->operand : "", command->flags ? " [FLAGS]" : "", command->purpose,
            command->flags ? "\n" : "");
    print_flags(command->flags, out);
    print_flags(command->more_flags, out);
}

static const struct given_flag *last_given(const struct arguments *arguments, const char *name)
{
    for (size_t i = arguments->flag_count; i-- > 0;)
        if (strcmp(arguments->flags[i].flag->name, name) == 0)
            return &arguments->flags[i];
    return NULL;
}

const char *flag_value(const struct arguments *arguments, const char *name)
{
    const struct given_flag *given = last_given(arguments, name);
    return given ? given->value : NULL;
}

const char **flag_values(const struct arguments *arguments, const char *name, size_t *count)
{
    const char **values = allocate(arguments->flag_count, sizeof *values);
    *count = 0;
    for (size_t i = 0; i < arguments->flag_count; i++)
        if (strcmp(arguments->flags[i].flag->name, name) == 0)
            values[(*count)++] = arguments->flags[i].value;
    return values;
}

bool flag_count(const struct arguments *arguments, const char *name, unsigned least, unsigned most, unsigned *count,
                struct error *error)
{
    const char *word = flag_value(arguments, name);
    if (!word)
        return true;
    char *end;
    unsigned long number = strtoul(word, &end, 10);
    if (!isdigit((unsigned char)*word) || *end || number < least || number > most)
        return fail(error, "%s takes a whole number from %u to %u, not '%s'", name, least, most, word);
    *count = number;
    return true;
}

bool flag_duration(const struct arguments *arguments, const char *name, double *seconds, struct error *error)
{
    const char *word = flag_value(arguments, name);
    if (!word)
        return true;
    double total = 0;
    for (char *at = (char *)word; total >= 0 && *at; at++) {
        double number = isdigit((unsigned char)*at) ? strtod(at, &at) : -1;
        double unit = *at == 's' ? 1 : *at == 'm' ? 60 : *at == 'h' ? 3600 : -1;
        total = number < 0 || unit < 0 ? -1 : total + number * unit;
    }
    if (total <= 0 || total > 1e9)
        return fail(error, "%s takes a duration such as 90s, 5m or 1h30m, not '%s'", name, word);
    *seconds = total;
    return true;
}

bool flag_mebibytes(const struct arguments *arguments, const char *name, unsigned *mebibytes, struct error *error)
{
    static const char units[] = "MGT";
    const char *word = flag_value(arguments, name);
    if (!word)
        return true;
    char *end;
    double number = strtod(word, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    bool well_formed = unit && (!end[1] || strcasecmp(end + 1, "B") == 0 || strcasecmp(end + 1, "iB") == 0);
    double total = well_formed ? ldexp(number, 10 * (int)(unit - units)) : 0;
    if (!(total >= 1 && total <= 1e9))
        return fail(error, "%s takes a size such as 500M, 64G or 1.5T, not '%s'", name, word);
    *mebibytes = (unsigned)ceil(total);
    return true;
}

bool flag_choice(const struct arguments *arguments, const char *name, unsigned *choice, struct error *error)
{
    const struct given_flag *given = last_given(arguments, name);
    if (!given)
        return true;
    const char *word = given->value, *choices = given->flag->value, *at = choices;
    for (unsigned index = 0; *at; index++) {
        size_t length = strcspn(at, "|");
        if (strlen(word) == length && strncmp(at, word, length) == 0) {
            *choice = index;
            return true;
        }
        at += length + (at[length] == '|');
    }
    return fail(error, "%s takes one of %s, not '%s'", name, choices, word);
}

char *output_path(const struct arguments *arguments, const char *extension)
{
    assert(arguments->operand);
    const char *given = flag_value(arguments, "--output"), *input = arguments->operand;
    if (given)
        return text_format("%s", given);
    const char *dot = strrchr(basename(input), '.');
    return text_format("%.*s%s", (int)(dot ? (size_t)(dot - input) : strlen(input)), input, extension);
}
