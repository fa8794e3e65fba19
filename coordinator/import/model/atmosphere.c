/* Marches rays through a spherical atmosphere of air, aerosols and ozone. Light that scatters more than once is taken
 * as isotropic, after Hillaire 2020, "A Scalable and Production Ready Sky and Atmosphere Rendering Technique", whose
 * density profiles these are. Lengths are in kilometres, and the planet's centre is the origin. */
#include "coordinator/import/model/atmosphere.h"

#include "common/memory.h"
#include "common/parallel.h"
#include "kernels/warps.h"

#define GROUND 6360.0f
#define TOP 6460.0f
#define EYE (GROUND + 0.05f)
#define SOLAR_LUX 128000.0f /* above the atmosphere */
#define GROUND_ALBEDO 0.2f
#define AIR_SCATTERING 13.558e-3f /* per kilometre, at 550 nm on the ground */
#define AEROSOL_HEIGHT 1.2f
#define AEROSOL_ALBEDO 0.9f
#define AEROSOL_ASYMMETRY 0.7f

enum { STEPS = 32, HEIGHTS = 32, SUN_ANGLES = 96, SPHERE_RAYS = 64 };

/* Three wavelengths that are marched together, one in each component of a vec3. */
struct wavelengths {
    vec3 nanometres;
    vec3 ozone;      /* absorption per kilometre, at the peak of a layer of 300 Dobson units */
    vec3 colours[3]; /* the linear sRGB that each wavelength contributes to white sunlight */
};

/* One wavelength for each of red, green and blue is too few. Twilight is blue because ozone absorbs orange light on the
 * sun's long path, and three samples either miss that band and turn it purple, or shift the colours of the day. These
 * six stay within 3% of a spectrum of 36.
 *
 * The ozone is from the University of Bremen's cross sections of 2011, at 233 K. The colours integrate the solar
 * spectrum against the CIE 1931 observer, with linear interpolation between the six, and add up to 1. */
static const struct wavelengths spectrum[] = {
    {{435, 475, 525},
     {0.045e-3f, 0.265e-3f, 1.149e-3f},
     {{0.0554f, -0.0649f, 0.6015f}, {-0.1154f, 0.1013f, 0.4840f}, {-0.2630f, 0.5116f, 0.0025f}}},
    {{565, 605, 645},
     {2.293e-3f, 2.697e-3f, 1.431e-3f},
     {{0.2567f, 0.4210f, -0.0587f}, {0.7066f, 0.0606f, -0.0246f}, {0.3598f, -0.0296f, -0.0047f}}},
};
enum { TRIPLES = sizeof spectrum / sizeof *spectrum };

/* Coefficients per kilometre at three wavelengths, each where its constituent is densest. */
struct constituents {
    vec3 air, aerosol, ozone;
};

/* The tables are by height and by the cosine of the sun's zenith angle, for a sun of 1 lux. */
struct atmosphere {
    struct constituents peak;
    vec3 sunlight[HEIGHTS][SUN_ANGLES];
    vec3 ambient[HEIGHTS][SUN_ANGLES]; /* the mean radiance of light that has been scattered */
};

/* Coefficients, per kilometre. */
struct medium {
    vec3 air, aerosol; /* of scattering */
    vec3 extinction;
};

/* Returns how much more than at 550 nm is scattered, for an Angstrom exponent. */
static vec3 power_law(vec3 nanometres, float exponent)
{
    return (vec3){powf(550 / nanometres.x, exponent), powf(550 / nanometres.y, exponent),
                  powf(550 / nanometres.z, exponent)};
}

static struct constituents constituents_at(const struct wavelengths *wavelengths, double haze)
{
    return (struct constituents){scaled(power_law(wavelengths->nanometres, 4), AIR_SCATTERING),
                                 scaled(power_law(wavelengths->nanometres, 1.3f), (float)haze / AEROSOL_HEIGHT),
                                 wavelengths->ozone};
}

/* Converts light at the wavelengths of `spectrum` to linear sRGB. A setting sun is redder than sRGB can show. */
static vec3 colour_of(const vec3 light[TRIPLES])
{
    vec3 colour = splat(0);
    for (int triple = 0; triple < TRIPLES; triple++)
        for (int i = 0; i < 3; i++)
            colour = plus_scaled(colour, spectrum[triple].colours[i], component(light[triple], i));
    return scaled(max3(colour, splat(0)), SOLAR_LUX);
}

static struct medium medium_at(const struct constituents *peak, vec3 position)
{
    float height = greater(length3(position) - GROUND, 0);
    vec3 air = scaled(peak->air, expf(-height / 8)), aerosol = scaled(peak->aerosol, expf(-height / AEROSOL_HEIGHT));
    vec3 ozone = scaled(peak->ozone, greater(1 - fabsf(height - 25) / 15, 0));
    return (struct medium){air, scaled(aerosol, AEROSOL_ALBEDO), plus(plus(air, aerosol), ozone)};
}

static vec3 attenuation(vec3 extinction, float length)
{
    return (vec3){expf(-extinction.x * length), expf(-extinction.y * length), expf(-extinction.z * length)};
}

/* A ray from a point on the Y axis, up to the ground or out of the atmosphere. */
struct air_ray {
    vec3 origin, direction;
    float length;
    bool hits_ground;
};

static struct air_ray air_ray_from(double radius, vec3 direction)
{
    double along = radius * direction.y, nearest = radius * radius - along * along;
    bool hits = along < 0 && nearest < (double)GROUND * GROUND;
    double length = hits ? -along - sqrt((double)GROUND * GROUND - nearest) : sqrt((double)TOP * TOP - nearest) - along;
    return (struct air_ray){{0, (float)radius, 0}, direction, (float)fmax(length, 0), hits};
}

/* Steps grow along the ray, since the air is densest near an eye on the ground. */
static float step_start(struct air_ray ray, float step)
{
    return ray.length * square(step / STEPS) * sqrtf(step / STEPS);
}

static vec3 step_middle(struct air_ray ray, int step, float *length)
{
    float start = step_start(ray, (float)step);
    *length = step_start(ray, (float)step + 1) - start;
    return plus_scaled(ray.origin, ray.direction, start + *length / 2);
}

static vec3 transmittance_to_space(const struct constituents *peak, struct air_ray ray)
{
    vec3 depth = splat(0);
    for (int step = 0; step < STEPS; step++) {
        float length;
        vec3 position = step_middle(ray, step, &length);
        depth = plus_scaled(depth, medium_at(peak, position).extinction, length);
    }
    return ray.hits_ground ? splat(0) : attenuation(depth, 1);
}

/* Both axes of the tables are finest where the light changes fastest: at the ground, and at the horizon. */
static float radius_of_row(int row)
{
    return EYE + (TOP - EYE) * square((float)row / (HEIGHTS - 1));
}

static vec3 sun_of_column(int column)
{
    float root = 2 * (float)column / (SUN_ANGLES - 1) - 1, cosine = root * fabsf(root);
    return (vec3){sine_from_cosine(cosine), cosine, 0};
}

static vec3 look_up(const vec3 table[HEIGHTS][SUN_ANGLES], vec3 position, vec3 sun)
{
    float radius = length3(position), cosine = dot3(position, sun) / radius;
    float y = sqrtf(clamped((radius - EYE) / (TOP - EYE), 0, 0.9999f)) * (HEIGHTS - 1);
    float x = clamped(0.5f + copysignf(sqrtf(fabsf(cosine)), cosine) / 2, 0, 0.9999f) * (SUN_ANGLES - 1);
    vec3 sum = splat(0);
    for (int i = 0; i < 4; i++) {
        int column = (int)x + i % 2, row = (int)y + i / 2;
        sum = plus_scaled(sum, table[row][column], (1 - fabsf(x - (float)column)) * (1 - fabsf(y - (float)row)));
    }
    return sum;
}

/* The places along a ray that send light to its origin, and the share that each sends. None depends on the sun. */
struct air_path {
    struct {
        vec3 position, air, aerosol;
    } steps[STEPS];
    vec3 end, reflected; /* That is 0 unless the ray ends on the ground. */
};

static void march(const struct constituents *peak, struct air_ray ray, struct air_path *path)
{
    vec3 throughput = splat(1);
    for (int step = 0; step < STEPS; step++) {
        float length;
        path->steps[step].position = step_middle(ray, step, &length);
        struct medium medium = medium_at(peak, path->steps[step].position);
        vec3 half = attenuation(medium.extinction, length / 2), weight = scaled(product(throughput, half), length);
        path->steps[step].air = product(weight, medium.air);
        path->steps[step].aerosol = product(weight, medium.aerosol);
        throughput = product(throughput, product(half, half));
    }
    path->end = plus_scaled(ray.origin, ray.direction, ray.length);
    path->reflected = scaled(throughput, ray.hits_ground ? GROUND_ALBEDO : 0);
}

/* The factors with which the air, the aerosols and the ground pass a table's light on. */
struct phases {
    float air, aerosol, ground;
};

/* Returns the radiance that a table's light gives along a path. */
static vec3 inscattered(const struct air_path *path, const vec3 table[HEIGHTS][SUN_ANGLES], vec3 sun,
                        struct phases phases)
{
    vec3 sum = scaled(product(path->reflected, look_up(table, path->end, sun)), phases.ground);
    for (int step = 0; step < STEPS; step++) {
        vec3 share = plus_scaled(scaled(path->steps[step].air, phases.air), path->steps[step].aerosol, phases.aerosol);
        sum = plus(sum, product(share, look_up(table, path->steps[step].position, sun)));
    }
    return sum;
}

/* Returns the radiance of sunlight that was scattered once, or reflected by the ground. */
static vec3 single_scattering(const struct atmosphere *atmosphere, const struct air_path *path, vec3 sun,
                              float air_phase, float aerosol_phase)
{
    float cosine = greater(dot3(path->end, sun) / GROUND, 0);
    return inscattered(path, atmosphere->sunlight, sun, (struct phases){air_phase, aerosol_phase, cosine / PI});
}

/* All orders of scattering are a geometric series, if the light round a point is like that at the point. */
static void find_ambient(void *context, size_t first, size_t end)
{
    struct atmosphere *atmosphere = context;
    for (size_t row = first; row < end; row++) {
        vec3 *light = atmosphere->ambient[row], rest = splat(SPHERE_RAYS);
        for (int i = 0; i < SPHERE_RAYS; i++) {
            vec3 way = sample_uniform_cone((vec3){0, 1, 0}, 2,
                                           (vec2){((float)i + 0.5f) / SPHERE_RAYS, fmodf((float)i * 0.618034f, 1)});
            struct air_path path;
            march(&atmosphere->peak, air_ray_from(radius_of_row((int)row), way), &path);
            for (int column = 0; column < SUN_ANGLES; column++)
                light[column] = plus(
                    light[column], single_scattering(atmosphere, &path, sun_of_column(column), 0.25f / PI, 0.25f / PI));
            rest = minus(rest, path.reflected);
            for (int step = 0; step < STEPS; step++)
                rest = minus(rest, plus(path.steps[step].air, path.steps[step].aerosol));
        }
        for (int column = 0; column < SUN_ANGLES; column++)
            light[column] = product(light[column], (vec3){1 / rest.x, 1 / rest.y, 1 / rest.z});
    }
}

static struct atmosphere *atmosphere_create(struct constituents peak)
{
    struct atmosphere *atmosphere = allocate(1, sizeof *atmosphere);
    atmosphere->peak = peak;
    for (int row = 0; row < HEIGHTS; row++)
        for (int column = 0; column < SUN_ANGLES; column++)
            atmosphere->sunlight[row][column] =
                transmittance_to_space(&peak, air_ray_from(radius_of_row(row), sun_of_column(column)));
    parallel_for(HEIGHTS, 1, find_ambient, atmosphere);
    return atmosphere;
}

/* The air has Rayleigh's phase function, and the aerosols that of Henyey and Greenstein. */
static vec3 sky_radiance(const struct atmosphere *atmosphere, vec3 sun, vec3 direction)
{
    float cosine = dot3(sun, direction), g = AEROSOL_ASYMMETRY;
    struct air_path path;
    march(&atmosphere->peak, air_ray_from(EYE, direction), &path);
    return plus(single_scattering(atmosphere, &path, sun, 3 * (1 + square(cosine)) / (16 * PI),
                                  (1 - g * g) / (4 * PI * powf(1 + g * g - 2 * g * cosine, 1.5f))),
                inscattered(&path, atmosphere->ambient, sun, (struct phases){1, 1, 1}));
}

struct sky_painting {
    struct atmosphere *atmospheres[TRIPLES];
    vec3 sun;
    uint32_t width, height;
    vec3 *pixels;
};

static void paint_rows(void *context, size_t first, size_t end)
{
    const struct sky_painting *painting = context;
    for (size_t y = first; y < end; y++)
        for (size_t x = 0; x < painting->width; x++) {
            float down = PI * ((float)y + 0.5f) / (float)painting->height;
            vec2 rim = on_circle(((float)x + 0.5f) / (float)painting->width - 0.5f);
            vec3 direction = {sinf(down) * rim.x, cosf(down), sinf(down) * rim.y}, light[TRIPLES];
            for (int i = 0; i < TRIPLES; i++)
                light[i] = sky_radiance(painting->atmospheres[i], painting->sun, direction);
            painting->pixels[y * painting->width + x] = colour_of(light);
        }
}

vec3 *atmosphere_sky(vec3 sun, double haze, uint32_t width, uint32_t height)
{
    struct sky_painting painting = {{0}, sun, width, height, allocate((size_t)width * height, sizeof(vec3))};
    for (int i = 0; i < TRIPLES; i++)
        painting.atmospheres[i] = atmosphere_create(constituents_at(spectrum + i, haze));
    parallel_for(height, 4, paint_rows, &painting);
    for (int i = 0; i < TRIPLES; i++)
        free(painting.atmospheres[i]);
    return painting.pixels;
}

vec3 atmosphere_sunlight(vec3 sun, double haze)
{
    vec3 light[TRIPLES];
    for (int i = 0; i < TRIPLES; i++) {
        struct constituents peak = constituents_at(spectrum + i, haze);
        light[i] = transmittance_to_space(&peak, air_ray_from(EYE, sun));
    }
    return colour_of(light);
}
