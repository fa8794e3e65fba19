// Loads a Lightfarm export into Babylon.js:
//
//     const level = await loadLightmapped('level/', scene);
import {
    Constants, Light, LoadAssetContainerAsync, MaterialPluginBase, PBRMaterial, RawTexture, Texture,
} from '@babylonjs/core';
import '@babylonjs/loaders/glTF/index.js';

/**
 * @import { AbstractMesh, Scene } from '@babylonjs/core'
 * @typedef {{node: number, primitive: number, lightmap: number, scale: number[], offset: number[]}} Instance
 * @typedef {{file: string, width: number, height: number}} Page
 * @typedef {{scene: string, exposure: number, lightmaps: Page[], instances: Instance[],
 *            lights: {node: number, baked: boolean}[]}} Manifest
 */

/** Makes the lightmap the diffuse light, where Babylon would add it to the colour or multiply all by it. The
 * environment and baked lamps then give reflections only. */
class DiffuseLightmap extends MaterialPluginBase {
    /** @param {PBRMaterial} material */
    constructor(material) {
        super(material, 'DiffuseLightmap', 200, {}, true, true);
    }

    /** @param {string} stage */
    getCustomCode(stage) {
        if (stage !== 'fragment') return null;
        return {
            '!diffuseBase\\+=lightmapColor\\.rgb\\*shadow;': ' ',
            '!\\*shadow\\*lightmapColor\\.rgb;': '*shadow;',
            CUSTOM_FRAGMENT_BEFORE_FINALCOLORCOMPOSITION: `
                #ifdef LIGHTMAP
                finalDiffuse += lightmapColor.rgb * surfaceAlbedo;
                lightmapColor *= 0.0;
                #ifdef REFLECTION
                finalIrradiance *= 0.0;
                #endif
                #endif`,
        };
    }
}

/** @param {string} url */
async function fetchOrThrow(url) {
    const response = await fetch(url);
    if (response.ok) return response;
    throw new Error(`${url}: HTTP status ${response.status}`);
}

/** @param {string} url @param {Page} page @param {Scene} scene */
async function loadPage(url, { width, height }, scene) {
    const file = await (await fetchOrThrow(url)).arrayBuffer();
    return new RawTexture(new Uint32Array(file.slice(-4 * width * height)), width, height, Constants.TEXTUREFORMAT_RGB,
        scene, false, false, Texture.BILINEAR_SAMPLINGMODE, Constants.TEXTURETYPE_UNSIGNED_INT_5_9_9_9_REV);
}

/** A texture with the page's image and a transform of its own. @param {Texture} page @param {Instance} instance */
function rectangleOf(page, { scale, offset }) {
    const image = page.getInternalTexture();
    image?.incrementReferences();
    const texture = new Texture(null, page.getScene(), { internalTexture: image ?? undefined });
    [texture.uScale, texture.vScale] = scale;
    [texture.uOffset, texture.vOffset] = offset;
    texture.wrapU = texture.wrapV = Texture.CLAMP_ADDRESSMODE;
    texture.coordinatesIndex = 1;
    texture.gammaSpace = false;
    return texture;
}

/** @param {string} folder The export's URL, ending in a slash. @param {Scene} scene */
export async function loadLightmapped(folder, scene) {
    /** @type {Manifest} */
    const manifest = await (await fetchOrThrow(`${folder}lightmaps.json`)).json();
    /** @type {{_primitiveBabylonMeshes?: AbstractMesh[], _babylonTransformNode?: AbstractMesh}[]} */
    let nodes = [];
    const gltf = {
        createInstances: false, // instances would share one material, and so one rectangle
        onParsed: (/** @type {{json: {nodes?: typeof nodes}}} */ { json }) => void (nodes = json.nodes ?? []),
    };
    const [assets, pages] = await Promise.all([
        LoadAssetContainerAsync(folder + manifest.scene, scene, { pluginOptions: { gltf } }),
        Promise.all(manifest.lightmaps.map((page) => loadPage(folder + page.file, page, scene))),
    ]);
    assets.addAllToScene();
    for (const instance of manifest.instances) {
        const mesh = nodes[instance.node]._primitiveBabylonMeshes?.[instance.primitive];
        if (!(mesh?.material instanceof PBRMaterial) || mesh.material.unlit) continue;
        const material = mesh.material.clone(mesh.material.name);
        material.lightmapTexture = rectangleOf(pages[instance.lightmap], instance);
        new DiffuseLightmap(material);
        mesh.material = material;
    }
    const bakedNodes = manifest.lights.flatMap(({ node, baked }) => (baked ? [nodes[node]._babylonTransformNode] : []));
    for (const light of assets.lights)
        if (bakedNodes.some((node) => node === light.parent)) light.lightmapMode = Light.LIGHTMAP_SPECULAR;
    return { assets, manifest };
}
