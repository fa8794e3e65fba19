#include <assimp/material.h>
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/name_list.h"
#include "coordinator/import/foreign/conversion.h"
#include "coordinator/import/foreign/map.h"
#include "coordinator/import/load/resource.h"

enum { GL_CLAMP_TO_EDGE = 33071, GL_REPEAT = 10497 };

static const char *last_part(const char *path)
{
    const char *end = path + strlen(path);
    while (end > path && !strchr("/\\", end[-1]))
        end--;
    return end;
}

/* Finds an embedded texture by its number, as in "*3", or by its path, or failing that by its file name. */
static const struct aiTexture *find_embedded(const struct aiScene *scene, const char *name)
{
    for (size_t i = 0; i < scene->mNumTextures; i++)
        if (name[0] == '*' ? strtoul(name + 1, NULL, 10) == i : strcmp(scene->mTextures[i]->mFilename.data, name) == 0)
            return scene->mTextures[i];
    for (size_t i = 0; i < scene->mNumTextures; i++)
        if (strcmp(last_part(scene->mTextures[i]->mFilename.data), last_part(name)) == 0)
            return scene->mTextures[i];
    return NULL;
}

static char *uri_of(const char *path)
{
    char *uri = allocate(3 * strlen(path) + 1, 1);
    for (char *to = uri; *path; path++)
        if (isalnum((uint8_t)*path) || strchr("/\\._-", *path))
            *to++ = *path == '\\' ? '/' : *path;
        else
            to += sprintf(to, "%%%02X", (uint8_t)*path);
    return uri;
}

/* These formats keep paths from the author's disk, so the usual folders near the scene are tried too. */
static char *find_texture(const struct conversion *conversion, const struct foreign_map *map)
{
    const char *name = map->name;
    char *paths[] = {text_format("%s%s", map->folder, name), text_format("%s", name),
                     text_format("%s", last_part(name)), text_format("textures/%s", last_part(name))};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (access(resource_find(conversion->loader->document->path, paths[i]), F_OK) == 0)
            return uri_of(paths[i]);
    return uri_of(name);
}

static bool read_image(const struct conversion *conversion, const struct foreign_map *map, struct bytes *file)
{
    const struct aiTexture *embedded = find_embedded(conversion->scene, map->name);
    if (!embedded || embedded->mHeight)
        return resource_read_image(conversion->loader, find_texture(conversion, map), file);
    *file = (struct bytes){duplicate(embedded->pcData, embedded->mWidth, 1), embedded->mWidth};
    return image_make_portable(map->name, file, conversion->loader->error);
}

/* Makes the image file and transform for a colour map and an opacity map, either of which may be absent. Returns the
 * map whose image cannot be read, or NULL on success. */
static const struct foreign_map *compose(const struct conversion *conversion, size_t material,
                                         const struct foreign_map maps[2], struct bytes *file, struct map_axis axes[2])
{
    if (!maps[1].name && maps[0].base == 0 && maps[0].gain == 1)
        return read_image(conversion, &maps[0], file) ? NULL : &maps[0];
    struct rgba_image images[2] = {{1, 1, duplicate(&(uint32_t){UINT32_MAX}, 1, sizeof(uint32_t))}};
    for (int i = 1; i >= 0; i--) {
        struct bytes source = {0};
        if (maps[i].name
            && !(read_image(conversion, &maps[i], &source)
                 && rgba_image_decode(maps[i].name, source, &images[i], conversion->loader->error)))
            return &maps[i];
        free(source.data);
    }
    map_adjust(&maps[0], &images[0]);
    struct rgba_image merged =
        maps[1].name ? maps_merge(conversion, material, maps, images, axes) : (struct rgba_image){0};
    *file = rgba_image_to_png(merged.pixels ? &merged : &images[0]);
    free(merged.pixels);
    free(images[0].pixels);
    free(images[1].pixels);
    return NULL;
}

/* An image that cannot be read is added with its URI only, so that it fails only a bake that needs it. */
static json_int_t add_image(const struct conversion *conversion, size_t material, const struct foreign_map maps[2],
                            struct map_axis axes[2])
{
    struct document *document = conversion->loader->document;
    struct bytes file = {0};
    const struct foreign_map *unread = compose(conversion, material, maps, &file, axes);
    json_t *image = unread
                        ? json_pack("{ss}", "uri", find_texture(conversion, unread))
                        : json_pack("{sI ss so*}", "bufferView", document_append_view(document, file.data, file.size),
                                    "mimeType", image_media_type(file), "name",
                                    json_string(last_part(maps[0].name ? maps[0].name : maps[1].name)));
    free(file.data);
    return gltf_append(document->root, "images", image);
}

/* Adds a texture, and returns the glTF textureInfo by which a material uses it. */
static json_t *make_use(json_t *root, json_int_t image, const struct map_axis axes[2])
{
    json_t *texture = json_pack("{sI}", "source", image);
    if (axes[0].clamped || axes[1].clamped) {
        json_t *sampler = json_pack("{si si}", "wrapS", axes[0].clamped ? GL_CLAMP_TO_EDGE : GL_REPEAT, "wrapT",
                                    axes[1].clamped ? GL_CLAMP_TO_EDGE : GL_REPEAT);
        gltf_set_size(texture, "sampler", gltf_append(root, "samplers", sampler));
    }
    json_t *use = json_pack("{sI}", "index", gltf_append(root, "textures", texture));
    if (axes[0].scale != 1 || axes[1].scale != 1 || axes[0].offset != 0 || axes[1].offset != 0)
        gltf_extend(root, use, "KHR_texture_transform",
                    json_pack("{s[ff] s[ff]}", "scale", axes[0].scale, axes[1].scale, "offset", axes[0].offset,
                              axes[1].offset));
    return use;
}

/* Returns a key of everything that a map's pixels depend on. */
static char *image_key(const struct foreign_map *map)
{
    return text_format("%s\n%s\n%a %a %d\n", map->name ? map->folder : "", map->name ? map->name : "", map->base,
                       map->gain, map->channel);
}

/* Returns NULL if both maps are absent. Materials share an image, unless it had to be resampled for their meshes. */
static json_t *use_maps(const struct conversion *conversion, size_t material, struct foreign_map colour,
                        struct foreign_map opacity)
{
    if (!colour.name && !opacity.name)
        return NULL;
    struct map_axis axes[2];
    memcpy(axes, colour.name ? colour.axes : opacity.axes, sizeof axes);
    bool shared = !opacity.name || (same_axis(axes[0], opacity.axes[0]) && same_axis(axes[1], opacity.axes[1]));
    char *key = text_format("%s%s", image_key(&colour), image_key(&opacity));
    const json_t *known = shared ? json_object_get(conversion->images, key) : NULL;
    json_int_t image = known ? json_integer_value(known)
                             : add_image(conversion, material, (struct foreign_map[]){colour, opacity}, axes);
    if (shared)
        json_object_set_new_nocheck(conversion->images, key, json_integer(image));
    return make_use(conversion->loader->document->root, image, axes);
}

static json_t *use_map(const struct conversion *conversion, size_t material, enum aiTextureType type)
{
    return use_maps(conversion, material, map_read(conversion, material, type), (struct foreign_map){0});
}

static double unit_part(float value)
{
    return fmin(fmax(value, 0), 1);
}

static void convert_emission(const struct conversion *conversion, size_t material, json_t *json)
{
    struct aiColor4D emission = {0};
    aiGetMaterialColor(conversion->scene->mMaterials[material], AI_MATKEY_COLOR_EMISSIVE, &emission);
    json_t *texture = use_map(conversion, material, aiTextureType_EMISSIVE);
    float max = fmaxf(emission.r, fmaxf(emission.g, emission.b)), strength = fmaxf(max, 1);
    if (texture && !(max > 0))
        emission = (struct aiColor4D){1, 1, 1, 1};
    json_object_set_new(json, "emissiveTexture", texture);
    json_object_set_new(json, "emissiveFactor",
                        json_pack("[fff]", unit_part(emission.r / strength), unit_part(emission.g / strength),
                                  unit_part(emission.b / strength)));
    if (strength > 1)
        gltf_extend(conversion->loader->document->root, json, EMISSIVE_STRENGTH,
                    json_pack("{sf}", "emissiveStrength", strength));
}

static bool is_default_material(const struct aiString *name)
{
    return !name->length || strcmp(name->data, AI_DEFAULT_MATERIAL_NAME) == 0;
}

/* assimp's default material becomes grey, or white if its meshes have vertex colours. */
static struct aiColor4D colour_of(const struct aiScene *scene, size_t index, const struct aiString *name)
{
    struct aiColor4D colour = {0.6f, 0.6f, 0.6f, 1};
    bool is_default = is_default_material(name);
    if (!is_default)
        aiGetMaterialColor(scene->mMaterials[index], AI_MATKEY_COLOR_DIFFUSE, &colour);
    for (size_t i = 0; is_default && i < scene->mNumMeshes; i++)
        if (scene->mMeshes[i]->mMaterialIndex == index && scene->mMeshes[i]->mColors[0])
            return (struct aiColor4D){1, 1, 1, 1};
    return colour;
}

/* A texture replaces the colour instead of multiplying it, as in the programs that write these files. */
static json_t *convert_material(const struct conversion *conversion, size_t index)
{
    const struct aiMaterial *material = conversion->scene->mMaterials[index];
    struct aiString name = {0};
    float opacity = 1;
    aiGetMaterialString(material, AI_MATKEY_NAME, &name);
    aiGetMaterialFloatArray(material, AI_MATKEY_OPACITY, &opacity, NULL);
    struct foreign_map base = map_read(conversion, index, aiTextureType_DIFFUSE);
    struct foreign_map holes = map_read(conversion, index, aiTextureType_OPACITY);
    base = base.name ? base : map_read(conversion, index, aiTextureType_BASE_COLOR);
    struct aiColor4D colour = base.name ? (struct aiColor4D){1, 1, 1, 1} : colour_of(conversion->scene, index, &name);
    json_t *json = json_pack("{so ss s{s[ffff] si so*}}", "name", json_text(name.data), "alphaMode",
                             holes.name || opacity < 1 ? "BLEND" : "OPAQUE", "pbrMetallicRoughness", "baseColorFactor",
                             unit_part(colour.r), unit_part(colour.g), unit_part(colour.b), unit_part(opacity),
                             "metallicFactor", 0, "baseColorTexture", use_maps(conversion, index, base, holes));
    json_object_set_new(json, "normalTexture", use_map(conversion, index, aiTextureType_NORMALS));
    convert_emission(conversion, index, json);
    return json;
}

/* An OBJ may use a material that no library describes. */
static bool is_undescribed(const struct conversion *conversion, size_t index)
{
    struct aiString name = {0};
    aiGetMaterialString(conversion->scene->mMaterials[index], AI_MATKEY_NAME, &name);
    return path_has_extension(conversion->loader->document->path, ".obj") && !is_default_material(&name)
           && !json_object_get(conversion->described, name.data);
}

void convert_materials(const struct conversion *conversion)
{
    struct name_list undescribed = {0};
    for (size_t i = 0; i < conversion->scene->mNumMaterials; i++) {
        json_t *json = convert_material(conversion, i);
        gltf_append(conversion->loader->document->root, "materials", json);
        if (!is_undescribed(conversion, i))
            continue;
        name_list_add(&undescribed, gltf_text(json, "name", ""));
        if (conversion->missing_library)
            json_object_set_new(json, "extras",
                                json_pack("{so}", EXTRA_MISSING, json_text(conversion->missing_library)));
    }
    name_list_warn(&undescribed, conversion->loader->warnings, "materials that no .mtl file describes",
                   "name their file after `mtllib`, or give their `albedo` in `materials`");
}
