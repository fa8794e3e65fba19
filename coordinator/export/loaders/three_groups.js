// Mixes the light groups of `export --groups` into the pages, the probes, the reflections, the lamps and the emitters.
import * as THREE from 'three';
import { probesInside } from './three_probes.js';
import { groupTexel } from './three_shading.js';
import { download, loadLight } from './three_textures.js';

/**
 * @import { Assets, Group, Mix, Page, Renderer } from './three.js'
 * @typedef {{scene: THREE.Scene, target: THREE.RenderTarget, node: import('./three_shading.js').Node}} Layer
 *     The light or the directional layer of a page. Drawing the scene into the target mixes it.
 * @typedef {Awaited<ReturnType<typeof loadGroup>>} LoadedGroup
 */

const BLOCK = 16; // pixels along the squares in which a group's light is stored

/** @param {Mix} mix @param {string} group */
function factorOf(mix, group) {
    const factor = Object.hasOwn(mix, group) ? mix[group] : 1;
    return typeof factor === 'number' ? new THREE.Color(factor, factor, factor) : new THREE.Color().fromArray(factor);
}

/**
 * Adds a group's blocks to a page, one pixel to one pixel.
 * @param {Assets} assets @param {string[]} files @param {THREE.Vector3} factor
 */
async function blockMaterial({ backend: { t, pageMaterial }, origin }, files, factor) {
    const textures = await Promise.all(files.map((file) => loadLight(origin, file)));
    const images = textures.map((texture) =>
        t.texture(Object.assign(texture, { minFilter: THREE.NearestFilter, magFilter: THREE.NearestFilter })));
    return Object.assign(pageMaterial((uv) => groupTexel(t, images, t.uniform(factor, 'vec3'), uv)), {
        blending: THREE.CustomBlending, blendSrc: THREE.OneFactor, blendDst: THREE.OneFactor,
        depthTest: false, depthWrite: false, side: THREE.DoubleSide,
    });
}

/**
 * Returns a geometry for each page, with a square for each of an image's blocks that lies on it.
 * @param {Page} image @param {number[]} runs @param {Page[]} pages
 */
function blockGeometries(image, runs, pages) {
    /** @type {{places: number[], uvs: number[]}[]} */
    const lists = pages.map(() => ({ places: [], uvs: [] }));
    const columns = image.width / BLOCK;
    for (let at = 0, block = 0; at < runs.length; at += 4) {
        const [page, left, top, length] = runs.slice(at, at + 4);
        const [{ width, height }, { places, uvs }] = [pages[page], lists[page]];
        for (let i = 0; i < length; i++, block++)
            for (const [x, y] of [[0, 0], [1, 0], [1, 1], [0, 0], [1, 1], [0, 1]]) {
                places.push((2 * BLOCK * (left + i + x)) / width - 1, (2 * BLOCK * (top + y)) / height - 1, 0);
                uvs.push(((block % columns) + x) / columns, ((Math.floor(block / columns) + y) * BLOCK) / image.height);
            }
    }
    return lists.map(({ places, uvs }) => new THREE.BufferGeometry()
        .setAttribute('position', new THREE.Float32BufferAttribute(places, 3))
        .setAttribute('uv', new THREE.Float32BufferAttribute(uvs, 2)));
}

/**
 * Loads a group, and adds its blocks to the scenes of each page's layers.
 * @param {Assets} assets @param {Group} group @param {Layer[][]} layers
 */
async function loadGroup(assets, group, layers) {
    /** @type {{runs: number[][], sh?: number[]}} */
    const { runs, sh } = await (await download(assets.origin.folder + group.file)).json();
    const factor = new THREE.Vector3();
    /** @type {THREE.Mesh[]} */
    const meshes = [];
    await Promise.all(group.images.map(async (image, i) => {
        const files = image.directional ? [[image.file], image.directional] : [[image.file]];
        const materials = await Promise.all(files.map((names) => blockMaterial(assets, names, factor)));
        blockGeometries(image, runs[i], assets.manifest.lightmaps).forEach((geometry, page) => {
            for (const [layer, material] of geometry.attributes.uv.count ? materials.entries() : []) {
                const mesh = Object.assign(new THREE.Mesh(geometry, material), { frustumCulled: false });
                layers[page][layer].scene.add(mesh);
                meshes.push(mesh);
            }
        });
    }));
    return { ...group, sh, factor, meshes };
}

/** @param {Assets} assets @returns {Layer[][]} */
function layersOfPages({ backend, manifest, pages }) {
    const nodes = pages.map(({ light, direction }) => (direction ? [light, direction] : [light]));
    return manifest.lightmaps.map(({ width, height }, page) => nodes[page].map((node) => ({
        scene: Object.assign(new THREE.Scene(), { background: new THREE.Color(0) }),
        target: new backend.RenderTarget(width, height, { type: THREE.HalfFloatType, depthBuffer: false }),
        node,
    })));
}

/** @param {Renderer} anyRenderer @param {Layer[]} layers */
function drawLayers(anyRenderer, layers) {
    const renderer = /** @type {import('three/webgpu').Renderer} */ (anyRenderer);
    const [earlier, inXr] = [renderer.getRenderTarget(), renderer.xr.enabled];
    const camera = new THREE.OrthographicCamera();
    renderer.xr.enabled = false;
    for (const { scene, target, node } of layers) {
        renderer.setRenderTarget(target);
        renderer.render(scene, camera);
        node.value = target.texture;
    }
    renderer.setRenderTarget(earlier);
    renderer.xr.enabled = inXr;
}

/**
 * Estimates each group's light in a room, up to a factor that they share. Where there are no probes well inside the
 * room, it goes by how bright a group is and how many texels it reaches.
 * @param {Assets} assets @param {LoadedGroup[]} groups @param {{low: number[], high: number[]}} [room]
 */
function strengthsIn({ probes }, groups, room) {
    const inside = room && probes ? probesInside(probes, room) : [];
    const part = new THREE.Color();
    return groups.map(({ sh, scale, images }) => {
        const light = new THREE.Color(0);
        if (sh && inside.length) inside.forEach((probe) => light.add(part.fromArray(sh, 27 * probe)));
        else images.forEach(({ width, height }) => light.addScalar(width * height));
        return light.multiplyScalar(scale);
    });
}

/**
 * The reflections show the exported mix. Returns a function that gives the factor by which another mix changes the
 * light of each room, and lastly that of the sky.
 * @param {Assets} assets @param {LoadedGroup[]} groups
 */
function reflectionTints(assets, groups) {
    const { manifest, reflections } = assets;
    const strengths = (reflections?.rooms ?? []).map((room) => strengthsIn(assets, groups, room));
    const skies = manifest.sky?.groups ?? [];
    strengths.push(strengthsIn(assets, groups).map((light, i) =>
        light.multiplyScalar(skies.includes(groups[i].name) ? 1 : 0)));
    /** @param {THREE.Color[]} parts @param {Mix} mix @param {number} exposure */
    const total = (parts, mix, exposure) => parts
        .reduce((sum, part, i) => sum.add(factorOf(mix, groups[i].name).multiply(part)), new THREE.Color(0))
        .multiplyScalar(exposure).toArray();
    /** @param {Mix} mix @param {number} exposure */
    return (mix, exposure) => strengths.map((parts) => {
        const exported = total(parts, manifest.mix ?? {}, manifest.exposure);
        const factors = total(parts, mix, exposure).map((now, c) => (exported[c] > 0 ? now / exported[c] : 0));
        return new THREE.Color().fromArray(factors);
    });
}

/**
 * Loads the light groups, and returns a function that puts a mix of them in place of the exported light.
 * @param {Assets} assets @param {(intensity: number) => void} dimSky
 */
async function loadMixer(assets, dimSky) {
    const { manifest, probes, reflections } = assets;
    const layers = layersOfPages(assets);
    const groups = await Promise.all((manifest.groups ?? []).map((group) => loadGroup(assets, group, layers)));
    const tintsOf = reflectionTints(assets, groups);
    /** @param {Renderer} renderer @param {Mix} mix @param {number} exposure */
    return (renderer, mix, exposure) => {
        probes?.sh.fill(0);
        for (const { name, scale, sh, factor, meshes } of groups) {
            const channels = factor.setFromColor(factorOf(mix, name)).multiplyScalar(scale * exposure).toArray();
            for (const mesh of meshes) mesh.visible = Math.max(...channels) > 0;
            if (probes) sh?.forEach((value, i) => (probes.sh[i] += channels[i % 3] * value));
        }
        probes?.upload?.();
        drawLayers(renderer, layers.flat());
        const tints = tintsOf(mix, exposure);
        tints.forEach((tint, row) => reflections?.tint(row, tint));
        const { r, g, b } = tints[tints.length - 1];
        dimSky((r + g + b) / 3);
    };
}

/**
 * Lists the colours of a scene's lamps and emitters that belong to groups, each with its value at a factor of 1.
 * @param {THREE.Object3D} scene @param {{lamp: THREE.Light, group?: string}[]} lamps
 */
function groupedColours(scene, lamps) {
    const groups = new Map(lamps.map(({ lamp, group }) => [lamp.color, group]));
    scene.traverse((mesh) => {
        if (mesh instanceof THREE.Mesh && mesh.material instanceof THREE.MeshStandardMaterial)
            groups.set(mesh.material.emissive, mesh.material.userData.lightfarm_group);
    });
    return [...groups].flatMap(([colour, group]) => (group ? [{ colour, group, full: colour.clone() }] : []));
}

/**
 * Returns the parts of the level's interface that mix its light groups.
 * @param {Assets} assets @param {Parameters<typeof groupedColours>[1]} lamps
 * @param {(intensity: number) => void} dimSky
 */
export async function loadGroups(assets, lamps, dimSky) {
    const { manifest, gltf } = assets;
    const colours = groupedColours(gltf.scene, lamps);
    const draw = manifest.groups && (await loadMixer(assets, dimSky));
    const scenarios = Object.fromEntries((manifest.scenarios ?? []).map((scenario) => [scenario.name, scenario]));

    /** @param {Mix} mix @param {number} exposure */
    function tint(mix, exposure) {
        for (const { colour, group, full } of colours)
            colour.copy(full).multiply(factorOf(mix, group)).multiplyScalar(exposure / manifest.exposure);
    }

    /** @param {Renderer} renderer @param {Mix} mix @param {number} [exposure] A factor on all light. */
    function setLights(renderer, mix, exposure = manifest.exposure) {
        if (!draw) throw new Error('This export has no light groups: add --groups to `lightfarm export`.');
        const unknown = Object.keys(mix).find((name) => !manifest.groups?.some((group) => group.name === name));
        if (unknown !== undefined) throw new Error(`The bake has no light group '${unknown}'.`);
        draw(renderer, mix, exposure);
        tint(mix, exposure);
    }

    /**
     * Cross-fades two scenarios, each at its own exposure.
     * @param {Renderer} renderer @param {string} from @param {string} to @param {number} share From 0 to 1.
     */
    function fade(renderer, from, to, share) {
        /** @param {string} name @param {string} group @param {number} weight */
        const part = (name, group, weight) => {
            if (!Object.hasOwn(scenarios, name)) throw new Error(`The bake has no scenario '${name}'.`);
            return factorOf(scenarios[name].mix, group).multiplyScalar(weight * scenarios[name].exposure);
        };
        const mix = (manifest.groups ?? []).map(({ name }) =>
            [name, part(from, name, 1 - share).add(part(to, name, share)).toArray()]);
        setLights(renderer, Object.fromEntries(mix), 1);
    }

    tint(manifest.mix ?? {}, manifest.exposure);
    return { scenarios, setLights, fade };
}
