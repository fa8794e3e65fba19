// Loads a Lightfarm export into three.js. The files named three_*.js beside this one are its parts.
//
//     const level = await loadLightmapped('level/', { renderer }); // WebGLRenderer may be left out
//     scene.add(level.scene);
//     level.lightByProbes(player);
//     renderer.render(scene, level.camera);
//
// With `export --groups`, the light groups can be switched, dimmed, tinted and faded:
//
//     level.setLights(renderer, { ...level.scenarios.night.mix, porch: [1, 0.6, 0.3] });
//     level.fade(renderer, 'day', 'night', 0.25);
import * as THREE from 'three';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import { loadGroups } from './three_groups.js';
import { blendProbes, loadProbes } from './three_probes.js';
import { loadReflections } from './three_reflections.js';
import { BAKED } from './three_shading.js';
import { download, loadDirection, loadMask, loadPageLight } from './three_textures.js';

/**
 * @import { Node, Source, Tsl } from './three_shading.js'
 * @typedef {THREE.WebGLRenderer | import('three/webgpu').WebGPURenderer} Renderer
 * @typedef {{node: number, primitive: number, lightmap: number, scale: number[], offset: number[]}} Instance
 * @typedef {{file: string, width: number, height: number, directional?: string[], shadowmask?: string,
 *            clean_levels?: number, fallbacks?: {encoding: string, file: string}[]}} Page
 * @typedef {{scene: string, encoding: string, filter: string, exposure: number, probes?: string, lightmaps: Page[],
 *            instances: Instance[], lights: {node: number, channel?: number, group?: string}[], mix?: Mix,
 *            probe_volume?: {file: string, shadowmask?: string, low: number[], side: number},
 *            views?: {position: number[], target: number[], fov: number, aspect: number}[],
 *            sky?: {file: string, groups?: string[]},
 *            reflections?: {file: string, position: number[], low: number[], high: number[]}[],
 *            meshopt?: boolean, groups?: Group[], scenarios?: {name: string, mix: Mix, exposure: number}[]}} Manifest
 * @typedef {{name: string, scale: number, file: string, images: Page[]}} Group
 * @typedef {Record<string, number | number[]>} Mix A factor or a colour for each group; one that is left out counts 1.
 * @typedef {Awaited<ReturnType<typeof loadAssets>>} Assets
 */

/**
 * @typedef {object} Backend What differs between the two renderers.
 * @property {Tsl} t
 * @property {(material: THREE.MeshStandardMaterial, source: Source) => void} light Changes a material's lighting.
 * @property {(texel: (uv: Node) => Node) => THREE.Material} pageMaterial Draws triangles that are given in clip space.
 * @property {new (width: number, height: number, options: THREE.RenderTargetOptions) => THREE.RenderTarget}
 *     RenderTarget
 */

/** @param {Renderer} [renderer] @returns {Promise<Backend>} */
async function loadBackend(renderer) {
    if (!(renderer && 'isWebGPURenderer' in renderer)) return (await import('./three_webgl.js')).backend;
    await renderer.init();
    return (await import('./three_webgpu.js')).backend;
}

/** @param {Tsl} t @param {import('./three_textures.js').Origin} origin @param {Page} page @param {string} filter */
async function loadPage(t, origin, page, filter) {
    const { directional, shadowmask } = page;
    const textures = await Promise.all([
        loadPageLight(origin, page),
        directional && loadDirection(origin.folder, directional),
        shadowmask && loadMask(origin.folder + shadowmask),
    ]);
    const [light, direction, mask] = textures.map((texture) => texture && t.texture(texture));
    return { light, direction, mask, cubicSize: filter === 'bicubic' ? [page.width, page.height] : undefined };
}

/** @param {string} folder @param {GLTFLoader} loader @param {Renderer} [renderer] */
async function loadAssets(folder, loader, renderer) {
    /** @type {Manifest} */
    const manifest = await (await download(`${folder}lightmaps.json`)).json();
    if (manifest.meshopt)
        loader.setMeshoptDecoder((await import('three/addons/libs/meshopt_decoder.module.js')).MeshoptDecoder);
    const backend = await loadBackend(renderer);
    const origin = { folder, encoding: manifest.encoding, renderer };
    const [gltf, pages, probes, reflections] = await Promise.all([
        loader.loadAsync(folder + manifest.scene),
        Promise.all(manifest.lightmaps.map((page) => loadPage(backend.t, origin, page, manifest.filter))),
        loadProbes(backend.t, folder, manifest),
        loadReflections(backend.t, folder, manifest),
    ]);
    return { manifest, backend, origin, gltf, pages, probes, reflections };
}

/**
 * The objects of a node's own, in the order of its primitives: not those of the nodes under it.
 * @param {THREE.Object3D} object @param {Set<THREE.Object3D>} nodes @returns {THREE.Object3D[]}
 */
function partsOf(object, nodes) {
    return [object, ...object.children.filter((child) => !nodes.has(child)).flatMap((child) => partsOf(child, nodes))];
}

/** The material that each lit one is a copy of. @type {WeakMap<THREE.Material, THREE.MeshStandardMaterial>} */
const originals = new WeakMap();

/**
 * Returns a function that lights a mesh from a source. Meshes that shared a material share its lit copy.
 * @param {Backend} backend @param {Source} source
 */
function lighter(backend, source) {
    /** @type {WeakMap<THREE.Material, THREE.Material>} */
    const copies = new WeakMap();
    /** @param {THREE.Material} material */
    function lit(material) {
        const original = originals.get(material) ?? material;
        if (!('isMeshStandardMaterial' in original || 'isMeshStandardNodeMaterial' in original)) return material;
        if (!copies.has(original)) {
            const standard = /** @type {THREE.MeshStandardMaterial} */ (original);
            const copy = standard.clone();
            backend.light(copy, copy.envMap ? { ...source, reflections: undefined } : source);
            copies.set(original, copy);
            originals.set(copy, standard);
        }
        return copies.get(original) ?? material;
    }
    return (/** @type {THREE.Mesh} */ mesh) => {
        mesh.material = Array.isArray(mesh.material) ? mesh.material.map(lit) : lit(mesh.material);
    };
}

/**
 * Returns a geometry with the same buffers, and with an instance's rectangle as an attribute of one element.
 * @param {THREE.BufferGeometry} shared @param {Instance} instance
 */
function withRectangle(shared, { scale, offset }) {
    const { name, index, morphAttributes, morphTargetsRelative, boundingBox, boundingSphere, userData } = shared;
    const attributes = {
        ...shared.attributes,
        pageUv: shared.attributes.uv1,
        pageRectangle: new THREE.InstancedBufferAttribute(new Float32Array([...scale, ...offset]), 4),
    };
    return Object.assign(new THREE.BufferGeometry(),
        { name, index, attributes, morphAttributes, morphTargetsRelative, boundingBox, boundingSphere, userData });
}

/** @param {Assets} assets @param {Source} common @param {(node: number) => THREE.Object3D[]} parts */
function applyPages({ backend, manifest, pages }, common, parts) {
    const lighters = pages.map((page) => lighter(backend, { ...common, page }));
    for (const instance of manifest.instances) {
        const mesh = parts(instance.node).filter((part) => 'geometry' in part)[instance.primitive];
        if (!(mesh instanceof THREE.Mesh)) continue;
        mesh.geometry = withRectangle(mesh.geometry, instance);
        lighters[instance.lightmap](mesh);
    }
}

/**
 * Returns a function that lights a mesh which has no lightmap. Probes that form no volume are blended at its origin.
 * @param {Assets} assets @param {Source} common @returns {(mesh: THREE.Mesh) => void}
 */
function unmappedLighter({ backend, probes, gltf }, common) {
    if (!probes || probes.volume) return lighter(backend, { ...common, volume: probes?.volume });
    return (mesh) => {
        const { coefficients } = new THREE.SphericalHarmonics3();
        const place = new THREE.Vector3();
        lighter(backend, { ...common, probe: coefficients.map((value) => backend.t.uniform(value, 'vec3')) })(mesh);
        mesh.onBeforeRender = () =>
            blendProbes(probes, gltf.scene.worldToLocal(mesh.getWorldPosition(place)), coefficients);
    };
}

/** @param {Assets} assets @param {{lamp: THREE.Light, channel?: number}[]} lamps @returns {Source} */
function commonSource({ backend: { t }, gltf: { scene }, reflections }, lamps) {
    const inverse = new THREE.Matrix4();
    return {
        toLevel: t.uniform(inverse, 'mat4').onRenderUpdate(() => inverse.copy(scene.matrixWorld).invert()),
        toWorld: t.uniform(scene.matrixWorld, 'mat4'),
        lamps: new Map(lamps.map(({ lamp, channel }) => [lamp, channel ?? BAKED])),
        reflections: reflections?.nodes,
    };
}

/**
 * Makes the sky the background of the scene that the level is put in, unless that has one. Returns a function that sets
 * its intensity.
 * @param {THREE.Object3D} level @param {THREE.Texture} [sky]
 */
function showSky(level, sky) {
    /** @type {THREE.Scene | undefined} */
    let host;
    let intensity = 1;
    const update = () => host && host.background === sky && (host.backgroundIntensity = intensity);
    level.addEventListener('added', () => {
        level.traverseAncestors((ancestor) => ancestor instanceof THREE.Scene && (host = ancestor));
        if (host && sky) host.background ??= sky;
        update();
    });
    level.addEventListener('removed', () => {
        if (host && host.background === sky) Object.assign(host, { background: null, backgroundIntensity: 1 });
        host = undefined;
    });
    return (/** @type {number} */ value) => {
        intensity = value;
        update();
    };
}

/** three.js filters isotropically unless it is told, which blurs floors. @param {Assets['gltf']} gltf */
function sharpenTextures({ scene }) {
    scene.traverse((mesh) => {
        for (const map of mesh instanceof THREE.Mesh ? Object.values(mesh.material) : [])
            if (map instanceof THREE.Texture && map.magFilter === THREE.LinearFilter)
                map.anisotropy = Math.max(map.anisotropy, 8);
    });
}

/** The scene's first camera, or else the job's first view, or else one that sees all. @param {Assets} assets */
function cameraOf({ gltf: { cameras, scene }, manifest: { views } }) {
    if (cameras.length) return cameras[0];
    const box = new THREE.Box3().setFromObject(scene);
    const { center, radius } = box.getBoundingSphere(new THREE.Sphere());
    if (views) {
        const [position, target] = [views[0].position, views[0].target].map((point) => new THREE.Vector3(...point));
        const far = 2 * (position.distanceTo(center) + radius);
        const viewCamera = new THREE.PerspectiveCamera(views[0].fov, views[0].aspect, far / 1e4, far);
        viewCamera.position.copy(position);
        viewCamera.lookAt(target);
        return viewCamera;
    }
    const camera = new THREE.PerspectiveCamera(40, 16 / 9, radius / 100, 10 * radius);
    camera.position.set(1, 0.8, 1.4).setLength(radius).add(center);
    camera.lookAt(center);
    camera.updateMatrixWorld();
    const slope = Math.tan(THREE.MathUtils.degToRad(camera.fov / 2));
    const retreats = [0, 1, 2, 3, 4, 5, 6, 7].map((corner) => {
        const [a, b, c] = [1, 2, 4].map((bit) => (corner & bit ? box.max : box.min));
        const { x, y, z } = camera.worldToLocal(new THREE.Vector3(a.x, b.y, c.z));
        return z + Math.max(Math.abs(x) / camera.aspect, Math.abs(y)) / slope;
    });
    camera.translateZ(Math.max(...retreats));
    return camera;
}

/**
 * @param {string} folder The export's URL, ending in a slash.
 * @param {GLTFLoader | {renderer?: Renderer, loader?: GLTFLoader}} [options] A WebGPURenderer must be given.
 */
export async function loadLightmapped(folder, options = {}) {
    const { renderer, loader = new GLTFLoader() } =
        'loadAsync' in options ? { renderer: undefined, loader: options } : options;
    const assets = await loadAssets(folder, loader, renderer);
    const { manifest, gltf, probes, reflections } = assets;
    /** @type {THREE.Object3D[]} */
    const nodes = await gltf.parser.getDependencies('node');
    const nodeSet = new Set(nodes);
    const parts = (/** @type {number} */ node) => partsOf(nodes[node], nodeSet);
    const lamps = manifest.lights.flatMap((entry) =>
        parts(entry.node).filter((part) => part instanceof THREE.Light).map((lamp) => ({ ...entry, lamp })));
    const common = commonSource(assets, lamps);
    sharpenTextures(gltf);
    applyPages(assets, common, parts);
    const lightUnmapped = unmappedLighter(assets, common);
    gltf.scene.traverse((mesh) => {
        if ((probes || reflections) && mesh instanceof THREE.Mesh && !mesh.geometry.attributes.pageUv)
            lightUnmapped(mesh);
    });

    /** Lights an object from the probes round it, wherever it moves. @param {THREE.Object3D} object */
    function lightByProbes(object) {
        if (!probes) throw new Error('This bake has no probes: add `probes: auto` to its job.');
        object.traverse((mesh) => mesh instanceof THREE.Mesh && lightUnmapped(mesh));
    }
    const sky = reflections?.background;
    const groups = await loadGroups(assets, lamps, showSky(gltf.scene, sky));
    return { scene: gltf.scene, camera: cameraOf(assets), sky, gltf, manifest, lightByProbes, ...groups };
}
