#include <assimp/material.h>
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "coordinator/import/foreign/conversion.h"
#include "coordinator/import/foreign/foreign.h"
#include "coordinator/import/load/resource.h"
#include "coordinator/import/names.h"
#include "coordinator/import/picture.h"

/* As the file wrote it, or NULL. */
static char *texture_name(const struct aiMaterial *material, enum aiTextureType type)
{
    struct aiString name;
    return aiGetMaterialString(material, AI_MATKEY_TEXTURE(type, 0), &name) == AI_SUCCESS && name.length
               ? text_format("%s", name.data)
               : NULL;
}

static const char *last_part(const char *path)
{
    const char *end = path + strlen(path);
    while (end > path && !strchr("/\\", end[-1]))
        end--;
    return end;
}

/* By its number, as "*3", or its path; failing that, by the end of its path. */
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

/* These formats keep the paths of the author's disk, so the usual places near the scene are tried too. */
static char *find_texture(const struct conversion *conversion, const char *name)
{
    char *places[] = {text_format("%s%s", conversion->library_folder, name), text_format("%s", name),
                      text_format("%s", last_part(name)), text_format("textures/%s", last_part(name))};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (access(resource_find(conversion->loader->document->path, places[i]), F_OK) == 0)
            return uri_of(places[i]);
    return uri_of(name);
}

static bool read_image(const struct conversion *conversion, const char *name, struct bytes *file)
{
    const struct aiTexture *embedded = find_embedded(conversion->scene, name);
    if (!embedded || embedded->mHeight)
        return resource_read_image(conversion->loader, find_texture(conversion, name), file);
    *file = (struct bytes){duplicate(embedded->pcData, embedded->mWidth, 1), embedded->mWidth};
    return picture_make_portable(name, file, conversion->loader->error);
}

static bool read_picture(const struct conversion *conversion, const char *name, struct picture *picture)
{
    struct bytes file = {0};
    bool read = read_image(conversion, name, &file) && picture_decode(name, file, picture, conversion->loader->error);
    free(file.data);
    return read;
}

/* glTF has opacity in the base colour's alpha. An opacity map has it in its own alpha if it uses that, else as grey. */
static bool merge_opacity(const struct conversion *conversion, const char *colour_name, const char *opacity_name,
                          struct bytes *file)
{
    struct picture opacity, colour = {1, 1, &(uint32_t){UINT32_MAX}};
    if (!read_picture(conversion, opacity_name, &opacity)
        || (colour_name && !read_picture(conversion, colour_name, &colour)))
        return false;
    bool same = colour_name && strcmp(colour_name, opacity_name) == 0;
    unsigned shift = same ? 24 : 0;
    for (size_t i = 0; i < (size_t)opacity.width * opacity.height; i++)
        shift = opacity.pixels[i] >> 24 < 255 ? 24 : shift;
    struct picture merged = colour.width > opacity.width ? colour : opacity;
    merged.pixels = allocate((size_t)merged.width * merged.height, sizeof *merged.pixels);
    for (size_t y = 0; y < merged.height; y++)
        for (size_t x = 0; x < merged.width; x++) {
            uint32_t rgb =
                colour.pixels[y * colour.height / merged.height * colour.width + x * colour.width / merged.width];
            uint32_t alpha =
                opacity.pixels[y * opacity.height / merged.height * opacity.width + x * opacity.width / merged.width];
            merged.pixels[y * merged.width + x] = (rgb & 0xffffff) | alpha >> shift << 24;
        }
    *file = picture_to_png(&merged);
    free(merged.pixels);
    free(opacity.pixels);
    if (colour_name)
        free(colour.pixels);
    return true;
}

/* One that cannot be read is named by a URI that cannot be either, and stops only a bake that needs it. */
static json_t *make_image(const struct conversion *conversion, const char *name, const char *opacity_name)
{
    const char *first_name = name ? name : opacity_name;
    struct bytes file = {0};
    if (opacity_name && !read_image(conversion, opacity_name, &file))
        return json_pack("{ss}", "uri", find_texture(conversion, opacity_name));
    free(file.data);
    if (opacity_name ? !merge_opacity(conversion, name, opacity_name, &file)
                     : !read_image(conversion, first_name, &file))
        return json_pack("{ss}", "uri", find_texture(conversion, first_name));
    json_t *image =
        json_pack("{sI ss so*}", "bufferView", document_append_view(conversion->loader->document, file.data, file.size),
                  "mimeType", picture_media_type(file), "name", json_string(last_part(first_name)));
    free(file.data);
    return image;
}

/* A texture's use by a material; NULL if there are no names. */
static json_t *use_texture(const struct conversion *conversion, const char *name, const char *opacity_name)
{
    if (!name && !opacity_name)
        return NULL;
    json_t *root = conversion->loader->document->root;
    char *key = text_format("%s\n%s", name ? name : "", opacity_name ? opacity_name : "");
    if (!json_object_get(conversion->textures, key)) {
        json_t *texture =
            json_pack("{sI}", "source", gltf_append(root, "images", make_image(conversion, name, opacity_name)));
        json_object_set_new_nocheck(conversion->textures, key, json_integer(gltf_append(root, "textures", texture)));
    }
    return json_pack("{sO}", "index", json_object_get(conversion->textures, key));
}

static double unit_part(float value)
{
    return fmin(fmax(value, 0), 1);
}

static void convert_emission(const struct conversion *conversion, const struct aiMaterial *material, json_t *json)
{
    struct aiColor4D glow = {0};
    aiGetMaterialColor(material, AI_MATKEY_COLOR_EMISSIVE, &glow);
    json_t *texture = use_texture(conversion, texture_name(material, aiTextureType_EMISSIVE), NULL);
    float most = fmaxf(glow.r, fmaxf(glow.g, glow.b)), strength = fmaxf(most, 1);
    if (texture && !(most > 0))
        glow = (struct aiColor4D){1, 1, 1, 1};
    json_object_set_new(json, "emissiveTexture", texture);
    json_object_set_new(
        json, "emissiveFactor",
        json_pack("[fff]", unit_part(glow.r / strength), unit_part(glow.g / strength), unit_part(glow.b / strength)));
    if (strength > 1) {
        json_object_set_new(json, "extensions", json_pack("{s{sf}}", EMISSIVE_STRENGTH, "emissiveStrength", strength));
        json_object_set_new(conversion->loader->document->root, "extensionsUsed", json_pack("[s]", EMISSIVE_STRENGTH));
    }
}

static bool is_made_up(const struct aiString *name)
{
    return !name->length || strcmp(name->data, AI_DEFAULT_MATERIAL_NAME) == 0;
}

/* A material that assimp made up is grey, unless its meshes have colours of their own. */
static struct aiColor4D colour_of(const struct aiScene *scene, size_t index, const struct aiString *name)
{
    struct aiColor4D colour = {0.6f, 0.6f, 0.6f, 1};
    bool made_up = is_made_up(name);
    if (!made_up)
        aiGetMaterialColor(scene->mMaterials[index], AI_MATKEY_COLOR_DIFFUSE, &colour);
    for (size_t i = 0; made_up && i < scene->mNumMeshes; i++)
        if (scene->mMeshes[i]->mMaterialIndex == index && scene->mMeshes[i]->mColors[0])
            return (struct aiColor4D){1, 1, 1, 1};
    return colour;
}

/* A texture takes the place of the colour, as in the programs that write these files. */
static json_t *convert_material(const struct conversion *conversion, size_t index)
{
    const struct aiMaterial *material = conversion->scene->mMaterials[index];
    struct aiString name = {0};
    float opacity = 1;
    aiGetMaterialString(material, AI_MATKEY_NAME, &name);
    aiGetMaterialFloatArray(material, AI_MATKEY_OPACITY, &opacity, NULL);
    char *base = texture_name(material, aiTextureType_DIFFUSE), *holes = texture_name(material, aiTextureType_OPACITY);
    base = base ? base : texture_name(material, aiTextureType_BASE_COLOR);
    struct aiColor4D colour = base ? (struct aiColor4D){1, 1, 1, 1} : colour_of(conversion->scene, index, &name);
    json_t *json = json_pack("{so ss s{s[ffff] si so*}}", "name", json_text(name.data), "alphaMode",
                             holes || opacity < 1 ? "BLEND" : "OPAQUE", "pbrMetallicRoughness", "baseColorFactor",
                             unit_part(colour.r), unit_part(colour.g), unit_part(colour.b), unit_part(opacity),
                             "metallicFactor", 0, "baseColorTexture", use_texture(conversion, base, holes));
    json_object_set_new(json, "normalTexture",
                        use_texture(conversion, texture_name(material, aiTextureType_NORMALS), NULL));
    convert_emission(conversion, material, json);
    return json;
}

/* An OBJ may use a material that no library describes. */
static bool is_undescribed(const struct conversion *conversion, size_t index)
{
    struct aiString name = {0};
    aiGetMaterialString(conversion->scene->mMaterials[index], AI_MATKEY_NAME, &name);
    return path_has_extension(conversion->loader->document->path, ".obj") && !is_made_up(&name)
           && !json_object_get(conversion->described, name.data);
}

void convert_materials(const struct conversion *conversion)
{
    struct names undescribed = {0};
    for (size_t i = 0; i < conversion->scene->mNumMaterials; i++) {
        json_t *json = convert_material(conversion, i);
        gltf_append(conversion->loader->document->root, "materials", json);
        if (!is_undescribed(conversion, i))
            continue;
        names_add(&undescribed, gltf_text(json, "name", ""));
        if (conversion->missing_library)
            json_object_set_new(json, "extras",
                                json_pack("{so}", EXTRA_MISSING, json_text(conversion->missing_library)));
    }
    names_warn(&undescribed, conversion->loader->warnings, "materials that no .mtl file describes",
               "name their file after `mtllib`, or give their `albedo` in `materials`");
}
