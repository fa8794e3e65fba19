#include "coordinator/import/flat/ies.h"

#include <assert.h>
#include <string.h>

#include "common/memory.h"

enum { MAX_ANGLES = 4096 };

/* Indices into the two lines of numbers that come before the angles. */
enum {
    HEADER_MULTIPLIER = 2,
    HEADER_VERTICAL_COUNT,
    HEADER_HORIZONTAL_COUNT,
    HEADER_TYPE,
    HEADER_BALLAST = 10,
    HEADER_BALLAST_LAMP,
    HEADER_LENGTH = 13,
};

#define MAX_CANDELA 1e12

/* The numbers that have not been taken yet. */
struct number_cursor {
    const double *next;
    size_t left;
};

/* Returns the text after "TILT=" at the start of a line, or NULL. */
static const char *find_tilt(const char *text)
{
    for (const char *line = text; *line; line += strcspn(line, "\r\n")) {
        line += strspn(line, "\r\n \t\xef\xbb\xbf");
        if (strncasecmp(line, "TILT", 4) == 0 && line[4 + strspn(line + 4, " \t")] == '=')
            return line + 4 + strspn(line + 4, " \t=");
    }
    return NULL;
}

/* Reads up to the first word that is not a number, such as the END that some files have. The caller owns the
 * result. */
static double *read_numbers(const char *text, size_t *count)
{
    double *numbers = NULL;
    for (char *end;; text = end) {
        text += strspn(text, " \t\r\n,");
        double number = strtod(text, &end);
        if (end == text || !isfinite(number))
            return numbers;
        APPEND(numbers, *count, number);
    }
}

/* Takes the next `count` numbers, or returns NULL if there are too few. */
static const double *take(struct number_cursor *numbers, size_t count)
{
    if (count > numbers->left) {
        numbers->left = 0;
        return NULL;
    }
    numbers->left -= count;
    return (numbers->next += count) - count;
}

static bool take_angles(struct number_cursor *numbers, double count, double min, double max, struct ies_angles *angles)
{
    if (count < 1 || count > MAX_ANGLES || count != floor(count))
        return false;
    *angles = (struct ies_angles){take(numbers, (size_t)count), (uint32_t)count};
    for (uint32_t i = 0; angles->values && i < angles->count; i++)
        if (angles->values[i] < (i ? angles->values[i - 1] : min) || angles->values[i] > max)
            return false;
    return angles->values;
}

static bool take_tilts(struct number_cursor *numbers, struct ies *ies)
{
    const double *header = take(numbers, 2);
    return header && take_angles(numbers, header[1], 0, 180, &ies->tilts)
           && (ies->tilt_factors = take(numbers, ies->tilts.count));
}

static const char *take_table(struct number_cursor *numbers, bool before_1995, struct ies *ies)
{
    const double *header = take(numbers, HEADER_LENGTH);
    if (!header)
        return "it ends within the two lines of numbers after TILT=";
    if (header[HEADER_TYPE] != TYPE_C && header[HEADER_TYPE] != TYPE_B && header[HEADER_TYPE] != TYPE_A)
        return "its photometric type, the sixth number after TILT=, is not 1, 2 or 3; numbers need a point, not a "
               "comma";
    ies->type = (enum photometry)header[HEADER_TYPE];
    if (!take_angles(numbers, header[HEADER_VERTICAL_COUNT], ies->type == TYPE_C ? 0 : -180, 180, &ies->vertical)
        || ies->vertical.count < 2)
        return "its vertical angles must be as many as it says, from 2 to 4096, and rise to 180 at most, for type C "
               "from 0";
    if (!take_angles(numbers, header[HEADER_HORIZONTAL_COUNT], -180, 360, &ies->horizontal))
        return "its horizontal angles must be as many as it says, from 1 to 4096, and rise within -180 to 360";
    if (!(ies->candela = take(numbers, (size_t)ies->vertical.count * ies->horizontal.count)))
        return "it has fewer candela values than its angles call for; copy it again";
    /* Files write 0 for a factor that they do not know. From 1995 on, the second factor's field means something
     * else. */
    ies->multiplier = header[HEADER_MULTIPLIER] * (header[HEADER_BALLAST] > 0 ? header[HEADER_BALLAST] : 1)
                      * (before_1995 && header[HEADER_BALLAST_LAMP] > 0 ? header[HEADER_BALLAST_LAMP] : 1);
    return ies->multiplier > 0 ? NULL : "its candela multiplier is not above 0";
}

bool ies_parse(const char *name, const char *text, struct ies *ies, struct error *error)
{
    *ies = (struct ies){0};
    const char *tilt = find_tilt(text);
    if (!tilt)
        return fail(error, "%s: is not an IES LM-63 file in ASCII or UTF-8: no line starts with TILT=", name);
    bool included = strncasecmp(tilt, "INCLUDE", 7) == 0;
    if (!included && strncasecmp(tilt, "NONE", 4) != 0)
        return fail(error, "%s: its TILT= names another file; write TILT=NONE there, or INCLUDE and that file's lines",
                    name);
    struct number_cursor numbers = {0};
    numbers.next = ies->numbers = read_numbers(tilt + strcspn(tilt, "\r\n"), &numbers.left);
    const char *fault = included && !take_tilts(&numbers, ies) ? "its table of tilts is damaged"
                                                               : take_table(&numbers, !strstr(text, "LM-63-"), ies);
    if (!fault && numbers.left && strchr(tilt, ','))
        fault = "it has more numbers than its angles call for; numbers need a point, not a comma";
    if (fault)
        ies_free(ies);
    return !fault || fail(error, "%s: %s", name, fault);
}

void ies_free(struct ies *ies)
{
    free(ies->numbers);
    *ies = (struct ies){0};
}

static double last_of(struct ies_angles angles)
{
    return angles.values[angles.count - 1];
}

/* Returns the first of the step counts that resolves the file's angles, or else the last. `choices` rises, and ends
 * with 0. */
static uint32_t steps_for(struct ies_angles angles, double span, const uint32_t *choices)
{
    for (; choices[1]; choices++) {
        double step = span / *choices;
        bool on_grid = true, roomy = true;
        for (uint32_t i = 0; i < angles.count; i++) {
            on_grid &= fabs(remainder(angles.values[i], step)) < 1e-3 * step;
            roomy &= !i || angles.values[i] - angles.values[i - 1] > 8 * step;
        }
        if (on_grid || roomy)
            break;
    }
    return *choices;
}

struct profile ies_grid(const struct ies *ies)
{
    /* Even a coarse file gets fine rows, since its light may end abruptly at its last angle. */
    static const uint32_t row_steps[] = {720, 1800, 3600, 0}, column_steps[] = {72, 144, 360, 720, 0};
    uint32_t rows = steps_for(ies->vertical, 180, row_steps);
    if (ies->type == TYPE_C)
        return (struct profile){.rows = rows + 1,
                                .columns =
                                    ies->horizontal.count == 1 ? 1 : steps_for(ies->horizontal, 360, column_steps)};
    uint32_t sideways = steps_for(ies->horizontal, 180, row_steps);
    return (struct profile){.rows = (rows > sideways ? rows : sideways) + 1, .columns = 360};
}

/* Two neighbours in a list, and the weight of the second. */
struct lerp_position {
    uint32_t before, after;
    double weight;
};

/* Finds the two angles to interpolate between, clamped to the list's ends. */
static struct lerp_position locate(struct ies_angles angles, double angle)
{
    assert(angles.count > 0);
    uint32_t after = 0;
    for (uint32_t last = angles.count - 1; after < last;) {
        uint32_t middle = (after + last) / 2;
        if (angles.values[middle] < angle)
            after = middle + 1;
        else
            last = middle;
    }
    if (!after || angles.values[after] <= angle)
        return (struct lerp_position){after, after, 0};
    double low = angles.values[after - 1];
    return (struct lerp_position){after - 1, after, (angle - low) / (angles.values[after] - low)};
}

static double blend(const double *values, struct lerp_position place)
{
    return values[place.before] * (1 - place.weight) + values[place.after] * place.weight;
}

/* If the first and last planes are 90 or 180 degrees apart, they are planes of symmetry. Otherwise the planes go all
 * the way round. */
static struct lerp_position locate_plane(struct ies_angles planes, double angle)
{
    double first = planes.values[0], span = last_of(planes) - first;
    if (span == 90 || span == 180)
        return locate(planes, first + fabs(remainder(angle - first, 2 * span)));
    double turned = fmod(angle - first + 360, 360);
    if (turned <= span)
        return locate(planes, first + turned);
    return (struct lerp_position){planes.count - 1, 0, (turned - span) / (360 - span)};
}

static bool covers(struct ies_angles angles, double angle)
{
    return angles.count == 1 || (angle > angles.values[0] - 1e-9 && angle < last_of(angles) + 1e-9);
}

static double table_value(const struct ies *ies, double vertical, struct lerp_position plane)
{
    if (!covers(ies->vertical, vertical))
        return 0;
    struct lerp_position row = locate(ies->vertical, vertical);
    double sides[2] = {blend(ies->candela + (size_t)plane.before * ies->vertical.count, row),
                       blend(ies->candela + (size_t)plane.after * ies->vertical.count, row)};
    return blend(sides, (struct lerp_position){0, 1, plane.weight});
}

/* Returns an angle in degrees. If the file's angles start at 0, they describe one half of a symmetric beam. */
static double bearing(struct ies_angles angles, double aside, double ahead)
{
    return atan2(angles.values[0] == 0 ? fabs(aside) : aside, ahead) * 180 / M_PI;
}

/* Returns the table's value at `off` degrees from the lamp's axis, and `round` degrees about it from its right
 * towards its top. */
static double value_towards(const struct ies *ies, double off, double round)
{
    if (ies->type == TYPE_C)
        return table_value(ies, off, locate_plane(ies->horizontal, round));
    double ahead = cos(off * M_PI / 180), aside = sin(off * M_PI / 180);
    double right = aside * cos(round * M_PI / 180), up = aside * sin(round * M_PI / 180);
    double vertical = bearing(ies->vertical, up, ies->type == TYPE_A ? hypot(ahead, right) : ahead);
    double horizontal = bearing(ies->horizontal, right, ies->type == TYPE_B ? hypot(ahead, up) : ahead);
    return covers(ies->horizontal, horizontal) ? table_value(ies, vertical, locate(ies->horizontal, horizontal)) : 0;
}

void ies_resample(const struct ies *ies, struct profile grid, float *values)
{
    assert(grid.rows >= 2 && grid.columns >= 1);
    for (uint32_t row = 0; row < grid.rows; row++)
        for (uint32_t column = 0; column < grid.columns; column++) {
            double candela =
                ies->multiplier * value_towards(ies, 180.0 * row / (grid.rows - 1), 360.0 * column / grid.columns);
            *values++ = candela > 0 ? (float)fmin(candela, MAX_CANDELA) : 0;
        }
}

float ies_tilt_factor(const struct ies *ies, vec3 nadir)
{
    if (!ies->tilts.count)
        return 1;
    double tilt = acosf(clamped(-nadir.y, -1, 1)) * 180 / M_PI;
    return (float)fmin(fmax(blend(ies->tilt_factors, locate(ies->tilts, tilt)), 0), 100);
}
