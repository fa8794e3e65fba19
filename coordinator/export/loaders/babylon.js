// Loads a Lightfarm export into Babylon.js (WebGL 2), in a scene of either handedness:
//
//     const level = await loadLightmapped('level/', scene);
//     level.lightByProbes(player);
import {
    AbstractMesh, DirectionalLight, InstancedMesh, LoadAssetContainerAsync, Matrix, PBRMaterial, ShadowGenerator,
    ShadowLight, Vector3,
} from '@babylonjs/core';
import '@babylonjs/loaders/glTF/index.js';
import { applySky, loadRooms } from './babylon_reflections.js';
import { BAKED, BakedLight, MAX_LAMPS } from './babylon_shading.js';
import { download, loadPage, loadVolume, rectangleOf } from './babylon_textures.js';

/**
 * @import { Light, Node, Scene, Texture } from '@babylonjs/core'
 * @import { Textures } from './babylon_shading.js'
 * @typedef {{node: number, primitive: number, lightmap: number, scale: number[], offset: number[]}} Instance
 * @typedef {{file: string, width: number, height: number}} ImageFile
 * @typedef {ImageFile & {directional?: string[], shadowmask?: string}} Page
 * @typedef {ImageFile & {position: number[], low: number[], high: number[]}} Room
 * @typedef {{scene: string, exposure: number, lightmaps: Page[], instances: Instance[], probes?: string,
 *            probe_volume?: {file: string, low: number[], side: number}, sky?: ImageFile, reflections?: Room[],
 *            lights: {node: number, baked: boolean, channel?: number}[], filter: string}} Manifest
 * @typedef {{positions: number[], valid: boolean[], sh: number[]}} Probes
 * @typedef {object} Level What all materials of one export share.
 * @property {AbstractMesh} root Its space is glTF's.
 * @property {Matrix} fromWorld The inverse of the root's world matrix.
 * @property {Map<Light, number>} roles A shadowmask channel, or BAKED, for each lamp that the bake knows.
 * @property {Probes} [probes]
 * @property {Manifest['probe_volume']} volume
 * @property {boolean} bicubic
 */

/** Babylon gives a mesh its first few lamps, wherever they are. This takes away those that are out of range.
 * @param {AbstractMesh} mesh @param {Level} level */
function chooseLamps(mesh, { roles }) {
    const { minimumWorld, maximumWorld } = mesh.getBoundingInfo().boundingBox;
    for (const lamp of roles.keys()) {
        if (lamp.range === Number.MAX_VALUE || !lamp.parent) continue;
        const place = lamp.parent.computeWorldMatrix().getTranslation();
        const reaches = Vector3.Distance(Vector3.Clamp(place, minimumWorld, maximumWorld), place) < lamp.range;
        const index = lamp.excludedMeshes.indexOf(mesh);
        if (reaches && index >= 0) lamp.excludedMeshes.splice(index, 1);
        if (!reaches && index < 0) lamp.excludedMeshes.push(mesh);
    }
}

/**
 * Gives a mixed lamp a shadow map of the lightmapped meshes, for the objects that have no shadowmask. It is drawn
 * once, and again if the level moves.
 * @param {ShadowLight} lamp @param {AbstractMesh[]} casters @param {AbstractMesh} root
 */
function addShadowMap(lamp, casters, root) {
    const { min, max } = root.getHierarchyBoundingVectors();
    const place = (lamp.parent ?? root).computeWorldMatrix().getTranslation();
    const reach = Vector3.Distance(place, min) + 2 * Vector3.Distance(min, max);
    if (lamp instanceof DirectionalLight) lamp.autoCalcShadowZBounds = true;
    else [lamp.shadowMinZ, lamp.shadowMaxZ] = [0.05, Math.min(lamp.range, reach)];
    const generator = new ShadowGenerator(lamp instanceof DirectionalLight ? 2048 : 512, lamp);
    generator.bias = 0.001;
    // In the bake the back of a face blocks light too.
    generator.onBeforeShadowMapRenderObservable.add(() => lamp.getEngine().setState(false));
    const map = generator.getShadowMap();
    if (!map) return;
    map.renderList = casters.filter((mesh) => mesh.lightSources.includes(lamp));
    map.refreshRate = 0;
    root.onAfterWorldMatrixUpdateObservable.add(() => map.resetRefreshCounter());
}

/** @param {PBRMaterial} original @param {Texture | null} lightmap @param {Level} level @param {Textures} textures */
function litCopy(original, lightmap, level, textures) {
    const material = original.clone(original.name);
    material.lightmapTexture = lightmap;
    material.maxSimultaneousLights = MAX_LAMPS;
    material.brdf.mixIblRadianceWithIrradiance = !textures.roomImages; // It would mix the sky into rooms.
    new BakedLight(material, level, textures);
    return material;
}

/** @param {AbstractMesh} mesh */
function litMaterialOf({ material }) {
    return material instanceof PBRMaterial && !material.unlit ? material : undefined;
}

/**
 * Returns a function that lights a mesh which has no lightmap, wherever it moves.
 * @param {Level} level @param {Textures} textures @param {AbstractMesh[]} casters
 */
function probeLighting(level, textures, casters) {
    /** @type {WeakMap<PBRMaterial, PBRMaterial>} */
    const copies = new WeakMap();
    return (/** @type {AbstractMesh} */ given) => {
        const mesh = given instanceof InstancedMesh ? given.sourceMesh : given;
        const original = litMaterialOf(mesh);
        if (!original) return;
        const material = copies.get(original) ?? litCopy(original, null, level, textures);
        copies.set(original, material).set(material, material);
        Object.assign(mesh, { material, receiveShadows: true });
        for (const [lamp, role] of level.roles)
            if (role !== BAKED && lamp instanceof ShadowLight && !lamp.getShadowGenerator())
                addShadowMap(lamp, casters, level.root);
        if (mesh.hasInstances) return; // They share their lamps.
        mesh.onAfterWorldMatrixUpdateObservable.add(() => chooseLamps(mesh, level));
        mesh.computeWorldMatrix(true);
    };
}

/** Adds the export's glTF to the scene, and returns its nodes by their indices too. @param {string} url
 * @param {Scene} scene */
async function loadScene(url, scene) {
    /** @type {{_primitiveBabylonMeshes?: AbstractMesh[], _babylonTransformNode?: Node}[]} */
    let nodes = [];
    const gltf = {
        createInstances: false, // Instances would share one material, and so one rectangle.
        onParsed: (/** @type {{json: {nodes?: typeof nodes}}} */ { json }) => void (nodes = json.nodes ?? []),
    };
    const assets = await LoadAssetContainerAsync(url, scene, { pluginOptions: { gltf } });
    assets.addAllToScene();
    return { assets, nodes };
}

/** @param {Awaited<ReturnType<typeof loadScene>>} loaded @param {Manifest} manifest @param {Probes} [probes]
 * @returns {Level} */
function levelOf({ assets, nodes }, manifest, probes) {
    const roleOfNode = new Map(manifest.lights.map(({ node, channel }) =>
        [nodes[node]._babylonTransformNode, channel ?? BAKED]));
    const roles = new Map();
    for (const lamp of assets.lights)
        if (lamp.parent && roleOfNode.has(lamp.parent)) roles.set(lamp, roleOfNode.get(lamp.parent));
    const [root] = assets.meshes;
    /** @type {Level} */
    const level = { root, fromWorld: Matrix.Invert(root.computeWorldMatrix(true)), roles, probes,
        volume: manifest.probe_volume, bicubic: manifest.filter === 'bicubic' };
    root.onAfterWorldMatrixUpdateObservable.add(() => root.getWorldMatrix().invertToRef(level.fromWorld));
    return level;
}

/** @param {string} folder The export's URL, ending in a slash. @param {Scene} scene */
export async function loadLightmapped(folder, scene) {
    /** @type {Manifest} */
    const manifest = await (await download(`${folder}lightmaps.json`)).json();
    /** @type {Probes | undefined} */
    const probes = manifest.probes && (await (await download(folder + manifest.probes)).json());
    const [{ assets, nodes }, pages, volume, rooms, skybox] = await Promise.all([
        loadScene(folder + manifest.scene, scene),
        Promise.all(manifest.lightmaps.map((page) => loadPage(folder, page, scene))),
        probes && manifest.probe_volume && loadVolume(folder + manifest.probe_volume.file, probes, scene),
        loadRooms(folder, manifest.reflections ?? [], scene),
        applySky(folder, manifest, scene),
    ]);
    const level = levelOf({ assets, nodes }, manifest, probes);
    const lightmapped = manifest.instances.flatMap((instance) => {
        const mesh = nodes[instance.node]._primitiveBabylonMeshes?.[instance.primitive];
        const [material, { light, layers }] = [mesh && litMaterialOf(mesh), pages[instance.lightmap]];
        if (!mesh || !material) return [];
        mesh.material = litCopy(material, rectangleOf(light, instance), level, { ...layers, ...rooms });
        mesh.computeWorldMatrix(true);
        chooseLamps(mesh, level);
        return [mesh];
    });
    const lightMesh = probeLighting(level, { ...volume, ...rooms }, lightmapped);
    assets.meshes.filter((mesh) => !litMaterialOf(mesh)?.lightmapTexture).forEach(lightMesh);

    /** Lights a node and all under it by the probes, wherever it moves. @param {Node} node */
    function lightByProbes(node) {
        if (!probes) throw new Error('This bake has no probes: add `probes: auto` to its job.');
        if (node instanceof AbstractMesh) lightMesh(node);
        node.getChildMeshes().forEach(lightMesh);
    }
    return { assets, manifest, skybox, lightByProbes };
}
