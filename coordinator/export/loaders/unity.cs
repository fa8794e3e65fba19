// Applies a Lightfarm export in Unity, in the linear colour space, with scene.glb imported by glTFast.
// This script has not been compiled or run. It follows the sources of glTFast 6.14 and of Unity's pipelines.
//
// Put the export's folder under Assets, add this component to the scene's instance, and give it the files.
// Import lightmap_* as "Lightmap", directional_* as "Directional Lightmap" and shadowmask_* as "Shadowmask",
// all with "Non-Power of 2" at None and no mipmaps. Leave glTFast's "Generate Lightmap UVs" off.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Text.RegularExpressions;
using UnityEngine;
using UnityEngine.Rendering;

[ExecuteAlways]
public class Lightmaps : MonoBehaviour
{
    public TextAsset manifest, probes;
    public Texture2D[] colours = { }, directions = { }, shadowmasks = { };

    [Serializable] class Instance { public string name; public int lightmap; public float[] scale, offset; }
    [Serializable] class Lamp { public string name; public bool baked; public float intensity; public int channel; }
    [Serializable] class Manifest { public Instance[] instances; public Lamp[] lights; }
    [Serializable] class Probes { public float[] positions, sh; public bool[] valid; }

    [NonSerialized] Probes loadedProbes;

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

        var instances = loaded.instances.GroupBy(item => item.name).ToDictionary(all => all.Key, all => all.First());
        foreach (var renderer in GetComponentsInChildren<Renderer>(true))
            ApplyLightmap(renderer, instances);

        // glTFast puts a point lamp on its node, and any other on a child that turns it round.
        var lamps = loaded.lights.ToLookup(lamp => lamp.name);
        foreach (var light in GetComponentsInChildren<Light>(true))
            foreach (var lamp in lamps[light.type == LightType.Point ? light.name : ParentName(light)])
                SetUpLamp(light, lamp);
    }

    static string ParentName(Component part) => part.transform.parent ? part.transform.parent.name : "";

    static Mesh MeshOf(Renderer renderer)
    {
        if (renderer is SkinnedMeshRenderer skinned) return skinned.sharedMesh;
        return renderer.TryGetComponent(out MeshFilter filter) ? filter.sharedMesh : null;
    }

    /// glTFast splits a mesh whose primitives differ in vertex layout. The first part stays on the node, and the
    /// others go to children with the mesh's name and a number. Parts without lightmap UVs get no lightmap.
    static void ApplyLightmap(Renderer renderer, Dictionary<string, Instance> instances)
    {
        var mesh = MeshOf(renderer);
        if (!mesh || !mesh.HasVertexAttribute(VertexAttribute.TexCoord1)) return;
        var isPart = Regex.IsMatch(renderer.name, $"^({Regex.Escape(mesh.name)}|Primitive)_[0-9]+$");
        if (!instances.TryGetValue(renderer.name, out var item)
            && !(isPart && instances.TryGetValue(ParentName(renderer), out item)))
            return;
        renderer.lightmapIndex = item.lightmap;
        renderer.lightmapScaleOffset = new Vector4(item.scale[0], item.scale[1], item.offset[0], item.offset[1]);
    }

    /// glTFast leaves shadows off. It also divides by pi for the built-in pipeline alone, though URP's diffuse
    /// term lacks that factor too. HDRP takes physical units.
    static void SetUpLamp(Light light, Lamp lamp)
    {
        var pipeline = GraphicsSettings.currentRenderPipeline;
        if (pipeline && pipeline.GetType().Name.Contains("Universal")) light.intensity = lamp.intensity / Mathf.PI;
        if (!lamp.baked) light.shadows = LightShadows.Soft;
        light.bakingOutput = new LightBakingOutput {
            isBaked = true,
            lightmapBakeType = lamp.baked ? LightmapBakeType.Baked : LightmapBakeType.Mixed,
            mixedLightingMode = MixedLightingMode.Shadowmask,
            occlusionMaskChannel = lamp.baked ? -1 : lamp.channel,
            probeOcclusionLightIndex = -1,
        };
    }

#if UNITY_EDITOR
    /// Runs when the component is added. A build drops the lightmap shaders that no scene baked by Unity uses, so
    /// this sets the project's "Lightmap Modes" to keep them.
    void Reset()
    {
        var settings = new UnityEditor.SerializedObject(GraphicsSettings.GetGraphicsSettings());
        settings.FindProperty("m_LightmapStripping").intValue = 1; // Custom
        foreach (var mode in new[] { "Plain", "DirCombined", "ShadowMask" })
            settings.FindProperty("m_LightmapKeep" + mode).boolValue = true;
        if (settings.ApplyModifiedProperties())
            Debug.Log("Lightfarm set Graphics > Shader Stripping > Lightmap Modes, so that builds keep lightmaps.");
    }
#endif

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
