// Applies a Lightfarm export in Unity, in the linear colour space, with scene.glb imported by glTFast.
// Put the export's folder under Assets, add this component to the scene's instance, and give it the files.
// Import lightmap_* as "Lightmap", directional_* as "Directional Lightmap" and shadowmask_* as "Shadowmask",
// all with "Non-Power of 2" at None and no mipmaps.
using System;
using System.Linq;
using UnityEngine;
using UnityEngine.Rendering;

[ExecuteAlways]
public class Lightmaps : MonoBehaviour
{
    public TextAsset manifest, probes;
    public Texture2D[] colours = { }, directions = { }, shadowmasks = { };

    [Serializable] class Instance { public string name; public int lightmap; public float[] scale, offset; }
    [Serializable] class Lamp { public string name; public bool baked; public int channel = -1; }
    [Serializable] class Manifest { public Instance[] instances; public Lamp[] lights; }
    [Serializable] class Probes { public float[] positions, sh; public bool[] valid; }

    Probes loadedProbes;

    void OnEnable()
    {
        if (!manifest) return;
        var loaded = JsonUtility.FromJson<Manifest>(manifest.text);
        LightmapSettings.lightmapsMode =
            directions.Length > 0 ? LightmapsMode.CombinedDirectional : LightmapsMode.NonDirectional;
        LightmapSettings.lightmaps = colours.Select((colour, page) => new LightmapData {
            lightmapColor = colour,
            lightmapDir = directions.ElementAtOrDefault(page),
            shadowMask = shadowmasks.ElementAtOrDefault(page),
        }).ToArray();

        var renderers = GetComponentsInChildren<Renderer>(true).ToLookup(renderer => renderer.name);
        foreach (var item in loaded.instances)
            foreach (var renderer in renderers[item.name])
            {
                renderer.lightmapIndex = item.lightmap;
                renderer.lightmapScaleOffset =
                    new Vector4(item.scale[0], item.scale[1], item.offset[0], item.offset[1]);
            }
        var lights = GetComponentsInChildren<Light>(true);
        foreach (var lamp in loaded.lights)
            foreach (var light in lights.Where(l => l.name == lamp.name || l.transform.parent?.name == lamp.name))
                light.bakingOutput = new LightBakingOutput {
                    isBaked = true,
                    lightmapBakeType = lamp.baked ? LightmapBakeType.Baked : LightmapBakeType.Mixed,
                    mixedLightingMode = MixedLightingMode.Shadowmask,
                    occlusionMaskChannel = lamp.channel,
                    probeOcclusionLightIndex = -1,
                };
    }

    /// Lights a renderer by the four valid probes nearest to it. Call it again when it has moved.
    public void LightByProbes(Renderer renderer)
    {
        var all = loadedProbes ??= JsonUtility.FromJson<Probes>(probes.text);
        var point = transform.InverseTransformPoint(renderer.bounds.center);
        Vector3 Position(int i) =>
            new Vector3(all.positions[3 * i], all.positions[3 * i + 1], all.positions[3 * i + 2]);
        float Weight(int i) => 1 / ((Position(i) - point).sqrMagnitude + 1e-6f);
        var nearest = Enumerable.Range(0, all.valid.Length).Where(i => all.valid[i])
            .OrderByDescending(Weight).Take(4).ToArray();
        var total = nearest.Sum(Weight);
        var harmonics = new SphericalHarmonicsL2();
        foreach (var probe in nearest)
            for (var i = 0; i < 27; i++)
                harmonics[i % 3, i / 3] += all.sh[27 * probe + i] * Weight(probe) / total;
        var block = new MaterialPropertyBlock();
        renderer.GetPropertyBlock(block);
        block.CopySHCoefficientArraysFrom(new[] { harmonics });
        renderer.lightProbeUsage = LightProbeUsage.CustomProvided;
        renderer.SetPropertyBlock(block);
    }
}
