#include "coordinator/import/foreign/map.h"

#include <assert.h>
#include <string.h>

enum { LONGEST_RESAMPLED = 4096 }; /* pixels a side, unless one of the images is larger already */
enum { MAX_REPEATS = 16 };         /* how many repeats of one map are searched for a period that both share */

static void warn_of_material(const struct conversion *conversion, size_t material, const char *fault)
{
    struct aiString name = {0};
    aiGetMaterialString(conversion->scene->mMaterials[material], AI_MATKEY_NAME, &name);
    warn(conversion->loader->warnings, "material '%s': %s", name.data, fault);
}

struct foreign_map map_read(const struct conversion *conversion, size_t material, enum aiTextureType type)
{
    const struct aiMaterial *source = conversion->scene->mMaterials[material];
    struct aiString name = {0}, image = {0};
    aiGetMaterialString(source, AI_MATKEY_NAME, &name);
    aiGetMaterialString(source, AI_MATKEY_TEXTURE(type, 0), &image);
    struct aiUVTransform fbx = {.mScaling = {1, 1}};
    aiGetMaterialFloatArray(source, AI_MATKEY_UVTRANSFORM(type, 0), (float *)&fbx,
                            &(unsigned){sizeof fbx / sizeof(float)});
    if (fbx.mRotation != 0)
        warn_of_material(conversion, material,
                         "the rotation of its texture is ignored; apply it to the UVs, or export a .glb");
    const json_t *described = json_object_get(conversion->described, name.data);
    const json_t *options = json_object_get(described, text_format("%d", type));
    double scale[] = {fbx.mScaling.x ? fbx.mScaling.x : 1, fbx.mScaling.y ? fbx.mScaling.y : 1};
    double offset[] = {fbx.mTranslation.x, fbx.mTranslation.y}, range[] = {0, 1};
    gltf_numbers(options, "s", scale, 2);
    gltf_numbers(options, "o", offset, 2);
    gltf_numbers(options, "mm", range, 2);
    bool clamp = strcasecmp(gltf_text(options, "clamp", ""), "on") == 0;
    /* In these formats v runs up, and in glTF it runs down. */
    return (struct foreign_map){image.length ? text_format("%s", image.data) : NULL,
                                gltf_text(described, "folder", ""),
                                {{scale[0], offset[0], clamp}, {scale[1], 1 - scale[1] - offset[1], clamp}},
                                range[0],
                                range[1],
                                *gltf_text(options, "imfchan", "")};
}

static uint32_t adjusted(const struct foreign_map *map, uint32_t byte)
{
    return (uint32_t)fmin(fmax(255 * map->base + map->gain * byte + 0.5, 0), 255);
}

void map_adjust(const struct foreign_map *map, struct rgba_image *image)
{
    for (uint32_t *at = image->pixels; at < image->pixels + (size_t)image->width * image->height; at++)
        *at = (*at & 0xff000000) | adjusted(map, *at >> 16 & 255) << 16 | adjusted(map, *at >> 8 & 255) << 8
              | adjusted(map, *at & 255);
}

/* Moves the opacity into alpha, and zeroes the colour. Unless the map names a channel, the opacity is the image's
 * alpha if that is in use or the image is also the colour map, and otherwise its grey level. */
static void isolate_opacity(const struct foreign_map *map, bool is_colour, struct rgba_image *image)
{
    uint32_t *end = image->pixels + (size_t)image->width * image->height;
    int channel = map->channel ? map->channel : is_colour ? 'm' : 0;
    for (const uint32_t *at = image->pixels; !channel && at < end; at++)
        channel = *at >> 24 < 255 ? 'm' : 0;
    for (uint32_t *at = image->pixels; at < end; at++) {
        uint32_t r = *at & 255, g = *at >> 8 & 255, b = *at >> 16 & 255;
        uint32_t value = channel == 'm'   ? *at >> 24
                         : channel == 'l' ? (54 * r + 183 * g + 19 * b) >> 8
                         : channel == 'g' ? g
                         : channel == 'b' ? b
                                          : r;
        *at = adjusted(map, value) << 24;
    }
}

/* Returns an axis that spans just the UVs of the material's meshes. */
static struct map_axis cover_uvs(const struct aiScene *scene, size_t material, int axis)
{
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < scene->mNumMeshes; i++) {
        const struct aiMesh *mesh = scene->mMeshes[i];
        for (size_t k = 0; mesh->mMaterialIndex == material && mesh->mTextureCoords[0] && k < mesh->mNumVertices; k++) {
            double value = axis ? 1 - mesh->mTextureCoords[0][k].y : mesh->mTextureCoords[0][k].x;
            low = fmin(low, value);
            high = fmax(high, value);
        }
    }
    return high > low && isfinite(high - low) ? (struct map_axis){1 / (high - low), -low / (high - low), true}
                                              : (struct map_axis){1, 0, false};
}

/* Returns an axis that spans the shortest period common to both maps, or `otherwise` if that is shorter. */
static struct map_axis cover_period(struct map_axis a, struct map_axis b, struct map_axis otherwise)
{
    for (int repeats = 1; !a.clamped && !b.clamped && repeats <= MAX_REPEATS; repeats++) {
        double others = repeats * b.scale / a.scale;
        if (fabs(others - round(others)) < 1e-5 && fabs(a.scale) / repeats >= otherwise.scale)
            return (struct map_axis){a.scale / repeats, a.offset / repeats, false};
    }
    return otherwise;
}

/* Returns, for each pixel along an axis of the merged image, the index of the map's pixel there. The caller owns the
 * result. */
static size_t *sample_axis(struct map_axis merged, size_t count, struct map_axis map, size_t size)
{
    size_t *pixels = allocate(count, sizeof *pixels);
    for (size_t i = 0; i < count; i++) {
        double place = map.scale * ((i + 0.5) / count - merged.offset) / merged.scale + map.offset;
        place = map.clamped ? place : place - floor(place);
        pixels[i] = same_axis(merged, map) ? i * size / count : (size_t)fmin(fmax(place * size, 0), size - 1);
    }
    return pixels;
}

struct rgba_image maps_merge(const struct conversion *conversion, size_t material, const struct foreign_map maps[2],
                             struct rgba_image images[2], struct map_axis axes[2])
{
    assert(maps[1].name);
    isolate_opacity(&maps[1], maps[0].name && strcmp(maps[0].name, maps[1].name) == 0, &images[1]);
    const uint32_t sizes[2][2] = {{images[0].width, images[0].height}, {images[1].width, images[1].height}};
    size_t counts[2], *samples[2][2];
    for (int axis = 0; axis < 2; axis++) {
        struct map_axis opacity = maps[1].axes[axis], colour = maps[0].name ? maps[0].axes[axis] : opacity;
        axes[axis] = opacity;
        counts[axis] = sizes[sizes[0][0] <= sizes[1][0]][axis];
        if (!same_axis(colour, opacity)) {
            axes[axis] = cover_period(opacity, colour, cover_uvs(conversion->scene, material, axis));
            double wanted = fmax(fabs(colour.scale) * sizes[0][axis], fabs(opacity.scale) * sizes[1][axis])
                            / fabs(axes[axis].scale);
            double max = fmax(LONGEST_RESAMPLED, fmax(sizes[0][axis], sizes[1][axis]));
            counts[axis] = (size_t)fmax(fmin(round(wanted), max), 1);
            if (wanted > 4 * max)
                warn_of_material(conversion, material,
                                 "its colour and opacity maps repeat differently, and lose detail as one image; give "
                                 "them the same scale");
        }
        samples[0][axis] = sample_axis(axes[axis], counts[axis], colour, sizes[0][axis]);
        samples[1][axis] = sample_axis(axes[axis], counts[axis], opacity, sizes[1][axis]);
    }
    struct rgba_image merged = {counts[0], counts[1], allocate(counts[0] * counts[1], sizeof(uint32_t))};
    for (int i = 0; i < 2; i++) {
        for (size_t y = 0; y < merged.height; y++)
            for (size_t x = 0; x < merged.width; x++)
                merged.pixels[y * merged.width + x] |=
                    images[i].pixels[samples[i][1][y] * images[i].width + samples[i][0][x]]
                    & (i ? 0xff000000 : 0xffffff);
        free(samples[i][0]);
        free(samples[i][1]);
    }
    return merged;
}
