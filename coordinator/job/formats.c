#include "coordinator/job/formats.h"

#include <fnmatch.h>

#include "common/memory.h"

#define AS_THE_JOB "give the .blend, unpacked, in place of the job, or export it as .glb"
#define THROUGH_BLENDER "export it as .glb from the program that made it, or import it into Blender and export that"
#define THROUGH_ASSIMP "convert it, as with `assimp export FILE scene.glb`"
#define FROM_ITS_PROGRAM "export it from there as .glb or .fbx"
#define FROM_CAD "export it as a mesh, in .glb or .obj, from the program that made it"

static bool name_is(const char *pattern, const char *path)
{
    return fnmatch(pattern, path, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

bool format_is_scene(const char *path)
{
    return name_is("*.@(glb|gltf|obj|fbx|ply)", path);
}

bool format_is_blend(const char *path)
{
    return name_is("*.blend*([0-9])", path);
}

bool format_check(const char *path, struct error *error)
{
    static const struct {
        const char *pattern, *kind, *remedy;
    } formats[] = {
        {"*.blend*([0-9])?(.gz|.zst)", "a Blender file", AS_THE_JOB},
        {"*.usd?([acz])", "a USD scene", THROUGH_BLENDER},
        {"*.dae", "a COLLADA scene", THROUGH_ASSIMP},
        {"*.abc", "an Alembic scene", THROUGH_BLENDER},
        {"*.stl", "an STL mesh", THROUGH_BLENDER},
        {"*.@(3ds|3mf|x3d|wrl|lwo|off)", "a mesh in another format", THROUGH_ASSIMP},
        {"*.max", "a 3ds Max scene", FROM_ITS_PROGRAM},
        {"*.m[ab]", "a Maya scene", FROM_ITS_PROGRAM},
        {"*.c4d", "a Cinema 4D scene", FROM_ITS_PROGRAM},
        {"*.hip?(nc|lc)", "a Houdini scene", FROM_ITS_PROGRAM},
        {"*.skp", "a SketchUp model", FROM_ITS_PROGRAM},
        {"*.@(unity|prefab|unitypackage)", "a Unity asset", FROM_ITS_PROGRAM},
        {"*.@(umap|uasset)", "an Unreal asset", FROM_ITS_PROGRAM},
        {"*.?([te])scn", "a Godot scene", "export it from there as .glb"},
        {"*.@(3dm|rvt|ifc|step|stp|iges|igs|dwg|dxf)", "a CAD model", FROM_CAD},
        {"*.mtl", "a library of materials", "give the .obj that names it"},
        {"*.@(zip|7z|rar|tar|tgz|gz|xz|bz2|zst)", "a compressed file", "unpack it, and give the scene that it holds"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (name_is(formats[i].pattern, path))
            return fail(error, "%s: is %s, and Lightfarm needs a .glb, .gltf, .obj, .fbx or .ply; %s", path,
                        formats[i].kind, formats[i].remedy);
    return true;
}
