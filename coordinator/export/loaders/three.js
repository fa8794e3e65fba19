// Loads a Lightfarm export into three.js (WebGLRenderer):
//
//     const level = await loadLightmapped('level/');
//     scene.add(level.scene);
//     level.lightByProbes(player);
//
// With `export --groups`, the light groups can be switched, dimmed, tinted and faded:
//
//     level.setLights(renderer, { ...level.scenarios.night.mix, porch: [1, 0.6, 0.3] });
//     level.fade(renderer, 'day', 'night', 0.25);
import * as THREE from 'three';
import { EXRLoader } from 'three/addons/loaders/EXRLoader.js';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import { HDRLoader } from 'three/addons/loaders/HDRLoader.js';

/**
 * @typedef {{node: number, primitive: number, lightmap: number, scale: number[], offset: number[]}} Instance
 * @typedef {{file: string, width: number, height: number}} Page
 * @typedef {{scene: string, encoding: string, exposure: number, probes?: string, lightmaps: Page[],
 *            instances: Instance[], lights: {node: number, baked: boolean, group?: string}[], mix?: Mix,
 *            probe_volume?: {file: string, low: number[], side: number},
 *            meshopt?: boolean, groups?: Group[], scenarios?: {name: string, mix: Mix, exposure: number}[]}} Manifest
 * @typedef {{name: string, scale: number, file: string, images: Page[]}} Group
 * @typedef {Record<string, number | number[]>} Mix A factor or a colour for each group; one that is left out counts 1.
 * @typedef {{positions: number[], valid: boolean[], sh: number[], upload?: () => void}} Probes
 */

const BLOCK = 16; // pixels along the squares in which a group's light is stored

// With light groups a material's `lightMap` gives only the transform, so that a mix can take the place of `page`.
const MIXED_IRRADIANCE = 'texture2D(page, vLightMapUv).rgb * lightMapIntensity';

// Radiance in spherical harmonics, under the cosine lobe about a normal (Ramamoorthi and Hanrahan 2001).
const PROBE_IRRADIANCE = `vec3 probeIrradiance(vec3 probe[9], vec3 n) {
    return max(0.886227 * probe[0] + 1.023327 * (probe[1] * n.y + probe[2] * n.z + probe[3] * n.x)
        + 0.858086 * (probe[4] * n.x * n.y + probe[5] * n.y * n.z + probe[7] * n.x * n.z)
        + 0.247708 * probe[6] * (3.0 * n.z * n.z - 1.0) + 0.429043 * probe[8] * (n.x * n.x - n.y * n.y), 0.0);
}`;

const TABLE_WIDTH = 2048; // of the textures that hold the probe volume's arrays

// Finds a point's leaf in the octree, and blends those of its corners that the point's voxel sees. A cell has 25 words:
// its first child, its eight probes, and a byte for each of 4 x 4 x 4 voxels.
const VOLUME_IRRADIANCE = `uniform highp usampler2D probeCells; uniform highp sampler2D probeLight; uniform mat4 toVolume;
ivec2 tablePlace(uint i) { return ivec2(i % ${TABLE_WIDTH}u, i / ${TABLE_WIDTH}u); }
uint cellWord(uint cell, uint word) { return texelFetch(probeCells, tablePlace(25u * cell + word), 0).r; }
vec3 volumeIrradiance(vec3 position, vec3 n) {
    vec3 at = clamp((toVolume * vec4(position, 1.0)).xyz, 0.0, 0.9999999);
    uint cell = 0u;
    for (uint child = cellWord(0u, 0u); child != 0u; child = cellWord(cell, 0u)) {
        vec3 upper = step(0.5, at);
        cell = child + uint(dot(upper, vec3(1, 2, 4)));
        at = 2.0 * at - upper;
    }
    uvec3 voxel = uvec3(4.0 * at);
    uint mask = cellWord(cell, 9u + 4u * voxel.z + voxel.y) >> 8u * voxel.x;
    vec3 sum = vec3(0), corner[9];
    float total = 0.0;
    for (uint i = 0u; i < 8u; i++) {
        if ((mask >> i & 1u) == 0u) continue;
        vec3 shares = mix(1.0 - at, at, vec3(uvec3(i, i >> 1, i >> 2) & 1u));
        float weight = shares.x * shares.y * shares.z + 1e-4;
        uint first = 9u * cellWord(cell, 1u + i);
        for (uint term = 0u; term < 9u; term++) corner[term] = texelFetch(probeLight, tablePlace(first + term), 0).rgb;
        sum += weight * probeIrradiance(corner, normalize(mat3(toVolume) * n));
        total += weight;
    }
    return sum / max(total, 1e-9);
}`;

/** @param {string} url */
async function download(url) {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`${url}: ${response.status} ${response.statusText}`);
    return response;
}

/** @param {string} url @param {Page} page @param {string} encoding @returns {Promise<THREE.Texture>} */
async function loadPage(url, { width, height }, encoding) {
    let texture;
    if (encoding === 'ktx2') {
        const texels = new Uint32Array((await (await download(url)).arrayBuffer()).slice(-4 * width * height));
        texture = new THREE.DataTexture(texels, width, height, THREE.RGBFormat, THREE.UnsignedInt5999Type);
    } else {
        const loader = encoding === 'hdr' ? new HDRLoader() : new EXRLoader();
        texture = await loader.setDataType(encoding === 'exr' ? THREE.FloatType : THREE.HalfFloatType).loadAsync(url);
    }
    texture.flipY = url.endsWith('.exr'); // EXRLoader gives the bottom row first
    texture.minFilter = texture.magFilter = THREE.LinearFilter;
    texture.channel = 1;
    texture.needsUpdate = true;
    return texture;
}

/**
 * A copy of a material whose diffuse light is `irradiance` (GLSL) and that of lamps that were not baked. The
 * environment and baked lamps give it reflections only. Its shader knows a baked lamp by its colour and intensity.
 * @param {THREE.MeshStandardMaterial} original @param {string} irradiance @param {THREE.Light[]} bakedLamps
 * @param {Record<string, THREE.IUniform>} uniforms Those that `irradiance` reads.
 */
function litOnce(original, irradiance, bakedLamps, uniforms) {
    const material = original.clone();
    const isBaked = bakedLamps.map((_, i) => `colour == bakedColours[${i}]`).join(' || ') || 'false';
    const lamps = THREE.ShaderChunk.lights_fragment_begin
        .replace(/get\w+LightInfo\( (\w+),/g, 'baked = isBaked($1.color); before = reflectedLight.directDiffuse; $&')
        .replace(/RE_Direct\( .*;/g, '$& if (baked) reflectedLight.directDiffuse = before;');
    material.customProgramCacheKey = () => irradiance + isBaked;
    material.onBeforeCompile = (shader) => {
        Object.assign(shader.uniforms, uniforms);
        shader.uniforms.bakedColours = {
            get value() {
                return bakedLamps.map((lamp) => lamp.color.clone().multiplyScalar(lamp.intensity));
            },
        };
        shader.fragmentShader = shader.fragmentShader
            .replace('void main() {', `uniform sampler2D page; uniform vec3 probe[9], bakedColours[${bakedLamps.length || 1}];
                bool isBaked(vec3 colour) { return ${isBaked}; }
                ${PROBE_IRRADIANCE}
                ${uniforms.probeCells ? VOLUME_IRRADIANCE : ''}
                $&`)
            .replace('#include <lights_fragment_begin>', `bool baked; vec3 before;\n${lamps}`)
            .replace('#include <lights_fragment_maps>', `$&\nirradiance = ${irradiance};`);
    };
    return material;
}

/**
 * Blends the eight valid probes nearest to a point, with weights that fall to nothing at the ninth.
 * @param {Probes} probes @param {THREE.Vector3} point @param {THREE.Vector3[]} coefficients
 */
function blendProbes({ positions, valid, sh }, point, coefficients) {
    const scratch = new THREE.Vector3();
    const nearest = [{ index: 0, weight: 0 }];
    for (let index = 0; index < valid.length; index++) {
        const weight = 1 / (scratch.fromArray(positions, 3 * index).distanceToSquared(point) + 1e-12);
        if (!valid[index] || (nearest.length > 8 && weight <= nearest[8].weight)) continue;
        nearest.splice(nearest.findIndex((other) => other.weight < weight), 0, { index, weight });
        nearest.splice(9);
    }
    const least = 0.999 * nearest[nearest.length - 1].weight;
    const total = nearest.reduce((sum, { weight }) => sum + weight - least, 0) || 1;
    coefficients.forEach((coefficient, term) => {
        coefficient.set(0, 0, 0);
        for (const { index, weight } of nearest)
            coefficient.addScaledVector(scratch.fromArray(sh, 27 * index + 3 * term), (weight - least) / total);
    });
}

/**
 * Returns the uniforms of VOLUME_IRRADIANCE, and gives `probes` a function that uploads them again.
 * @param {string} folder @param {NonNullable<Manifest['probe_volume']>} volume @param {Probes} probes
 * @param {THREE.Object3D} level
 */
async function loadVolume(folder, { file, low, side }, probes, level) {
    const words = new Uint32Array(await (await download(folder + file)).arrayBuffer());
    const [cellRows, lightRows] = [words.length, probes.sh.length / 3].map((count) => Math.ceil(count / TABLE_WIDTH));
    const [cells, light] = [new Uint32Array(TABLE_WIDTH * cellRows), new Float32Array(4 * TABLE_WIDTH * lightRows)];
    cells.set(words);
    const cellTexture = new THREE.DataTexture(cells, TABLE_WIDTH, cellRows, THREE.RedIntegerFormat, THREE.UnsignedIntType);
    const lightTexture = new THREE.DataTexture(light, TABLE_WIDTH, lightRows, THREE.RGBAFormat, THREE.FloatType);
    cellTexture.needsUpdate = true;
    probes.upload = () => {
        probes.sh.forEach((value, i) => (light[i + Math.floor(i / 3)] = value));
        lightTexture.needsUpdate = true;
    };
    probes.upload();
    const cube = new THREE.Matrix4().makeScale(side, side, side).setPosition(low[0], low[1], low[2]);
    const matrix = new THREE.Matrix4();
    const toVolume = {
        get value() {
            return matrix.multiplyMatrices(level.matrixWorld, cube).invert();
        },
    };
    return { probeCells: { value: cellTexture }, probeLight: { value: lightTexture }, toVolume };
}

/**
 * Returns a function that lights one mesh by the probes: for each pixel if they form a volume, and else at its origin.
 * @param {string} folder @param {Manifest} manifest @param {Probes} probes @param {THREE.Object3D} level
 * @param {THREE.Light[]} bakedLamps
 * @returns {Promise<(mesh: THREE.Mesh, material: THREE.MeshStandardMaterial) => void>}
 */
async function loadProbeLighting(folder, manifest, probes, level, bakedLamps) {
    const normal = 'geometryNormal * mat3(viewMatrix)';
    if (manifest.probe_volume) {
        const uniforms = await loadVolume(folder, manifest.probe_volume, probes, level);
        const irradiance = `volumeIrradiance((geometryPosition - viewMatrix[3].xyz) * mat3(viewMatrix), ${normal})`;
        const copies = new WeakMap();
        return (mesh, material) => {
            if (!copies.has(material)) copies.set(material, litOnce(material, irradiance, bakedLamps, uniforms));
            mesh.material = copies.get(material);
        };
    }
    return (mesh, material) => {
        const { coefficients } = new THREE.SphericalHarmonics3();
        const place = new THREE.Vector3();
        mesh.material = litOnce(material, `probeIrradiance(probe, ${normal})`, bakedLamps, { probe: { value: coefficients } });
        mesh.onBeforeRender = () => blendProbes(probes, level.worldToLocal(mesh.getWorldPosition(place)), coefficients);
    };
}

/**
 * The objects of a node's own, in the order of its primitives: not those of the nodes under it.
 * @param {THREE.Object3D} object @param {Set<THREE.Object3D>} nodes @returns {THREE.Object3D[]}
 */
function partsOf(object, nodes) {
    return [object, ...object.children.filter((child) => !nodes.has(child)).flatMap((child) => partsOf(child, nodes))];
}

/** @param {Mix} mix @param {string} group */
function factorOf(mix, group) {
    const factor = Object.hasOwn(mix, group) ? mix[group] : 1;
    return typeof factor === 'number' ? new THREE.Color(factor, factor, factor) : new THREE.Color().fromArray(factor);
}

/**
 * Adds a group's blocks to a page, one pixel to one pixel.
 * @param {THREE.Texture} image @param {THREE.Color} factor
 */
function blockMaterial(image, factor) {
    return new THREE.ShaderMaterial({
        uniforms: { image: { value: image }, factor: { value: factor } },
        vertexShader: 'varying vec2 place; void main() { place = uv; gl_Position = vec4(position.xy, 0.0, 1.0); }',
        fragmentShader: `uniform sampler2D image; uniform vec3 factor; varying vec2 place;
            void main() { gl_FragColor = vec4(min(factor * texture2D(image, place).rgb, 65000.0), 0.0); }`,
        blending: THREE.CustomBlending, blendSrc: THREE.OneFactor, blendDst: THREE.OneFactor, depthTest: false,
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
 * Loads a group, and adds its blocks to each page's scene.
 * @param {string} folder @param {Manifest} manifest @param {Group} group @param {THREE.Scene[]} scenes
 */
async function loadGroup(folder, manifest, group, scenes) {
    /** @type {{runs: number[][], sh?: number[]}} */
    const { runs, sh } = await (await download(folder + group.file)).json();
    const textures = await Promise.all(group.images.map((page) => loadPage(folder + page.file, page, manifest.encoding)));
    const factor = new THREE.Color();
    const meshes = textures.flatMap((texture, i) => {
        texture.minFilter = texture.magFilter = THREE.NearestFilter;
        const material = blockMaterial(texture, factor);
        return blockGeometries(group.images[i], runs[i], manifest.lightmaps).map((geometry, page) => {
            const mesh = Object.assign(new THREE.Mesh(geometry, material), { frustumCulled: false });
            scenes[page].add(mesh);
            return mesh;
        });
    });
    return { ...group, sh, factor, meshes };
}

/**
 * @param {THREE.WebGLRenderer} renderer @param {THREE.Scene[]} scenes @param {THREE.WebGLRenderTarget[]} targets
 */
function drawPages(renderer, scenes, targets) {
    const [earlier, inXr] = [renderer.getRenderTarget(), renderer.xr.enabled];
    renderer.xr.enabled = false;
    targets.forEach((target, page) => {
        renderer.setRenderTarget(target);
        renderer.render(scenes[page], new THREE.OrthographicCamera());
    });
    renderer.setRenderTarget(earlier);
    renderer.xr.enabled = inXr;
}

/**
 * Loads the light groups, and returns a function that draws a mix of them into `targets` and the probes.
 * @param {string} folder @param {Manifest} manifest @param {THREE.WebGLRenderTarget[]} targets @param {Probes} [probes]
 */
async function loadMixer(folder, manifest, targets, probes) {
    const scenes = targets.map(() => Object.assign(new THREE.Scene(), { background: new THREE.Color(0) }));
    const groups = await Promise.all((manifest.groups ?? []).map((group) => loadGroup(folder, manifest, group, scenes)));
    /** @param {THREE.WebGLRenderer} renderer @param {Mix} mix @param {number} exposure */
    return (renderer, mix, exposure) => {
        probes?.sh.fill(0);
        for (const { name, scale, sh, factor, meshes } of groups) {
            const channels = factor.copy(factorOf(mix, name)).multiplyScalar(scale * exposure).toArray();
            for (const mesh of meshes) mesh.visible = Math.max(...channels) > 0;
            if (probes) sh?.forEach((value, i) => (probes.sh[i] += channels[i % 3] * value));
        }
        probes?.upload?.();
        drawPages(renderer, scenes, targets);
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
 * @param {string} folder @param {Manifest} manifest @param {Probes | undefined} probes
 * @param {ReturnType<typeof groupedColours>} colours @param {{value: THREE.Texture}[]} pages Which it replaces.
 */
async function loadGroups(folder, manifest, probes, colours, pages) {
    const targets = manifest.lightmaps.map(({ width, height }) =>
        new THREE.WebGLRenderTarget(width, height, { type: THREE.HalfFloatType, depthBuffer: false }));
    const draw = manifest.groups && (await loadMixer(folder, manifest, targets, probes));
    const scenarios = Object.fromEntries((manifest.scenarios ?? []).map((scenario) => [scenario.name, scenario]));

    /** @param {Mix} mix @param {number} exposure */
    function tint(mix, exposure) {
        for (const { colour, group, full } of colours)
            colour.copy(full).multiply(factorOf(mix, group)).multiplyScalar(exposure / manifest.exposure);
    }

    /** @param {THREE.WebGLRenderer} renderer @param {Mix} mix @param {number} [exposure] A factor on all light. */
    function setLights(renderer, mix, exposure = manifest.exposure) {
        if (!draw) throw new Error('This export has no light groups: add --groups to `lightfarm export`.');
        const unknown = Object.keys(mix).find((name) => !manifest.groups?.some((group) => group.name === name));
        if (unknown !== undefined) throw new Error(`The bake has no light group '${unknown}'.`);
        draw(renderer, mix, exposure);
        tint(mix, exposure);
        pages.forEach((page, i) => (page.value = targets[i].texture));
    }

    /**
     * Cross-fades two scenarios, each at its own exposure.
     * @param {THREE.WebGLRenderer} renderer @param {string} from @param {string} to @param {number} share From 0 to 1.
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

/**
 * @param {string} folder The export's URL, ending in a slash.
 * @param {GLTFLoader} [loader]
 */
export async function loadLightmapped(folder, loader = new GLTFLoader()) {
    /** @type {Manifest} */
    const manifest = await (await download(`${folder}lightmaps.json`)).json();
    if (manifest.meshopt) {
        loader.setMeshoptDecoder((await import('three/addons/libs/meshopt_decoder.module.js')).MeshoptDecoder);
    }
    const [gltf, pages] = await Promise.all([
        loader.loadAsync(folder + manifest.scene),
        Promise.all(manifest.lightmaps.map((page) => loadPage(folder + page.file, page, manifest.encoding))),
    ]);
    /** @type {Probes | undefined} */
    const probes = manifest.probes && (await (await download(folder + manifest.probes)).json());
    /** @type {THREE.Object3D[]} */
    const nodes = await gltf.parser.getDependencies('node');
    const nodeSet = new Set(nodes);
    const lamps = manifest.lights.flatMap((entry) => partsOf(nodes[entry.node], nodeSet)
        .filter((part) => part instanceof THREE.Light).map((lamp) => ({ ...entry, lamp })));
    const bakedLamps = lamps.filter(({ baked }) => baked).map(({ lamp }) => lamp);
    const shownPages = pages.map((value) => ({ value }));

    for (const { node, primitive, lightmap, scale, offset } of manifest.instances) {
        const mesh = partsOf(nodes[node], nodeSet).filter((part) => 'geometry' in part)[primitive];
        if (!(mesh instanceof THREE.Mesh && mesh.material instanceof THREE.MeshStandardMaterial)) continue;
        const irradiance = manifest.groups ? MIXED_IRRADIANCE : 'lightMapIrradiance';
        const material = litOnce(mesh.material, irradiance, bakedLamps, { page: shownPages[lightmap] });
        material.lightMap = pages[lightmap].clone(); // shares the image; only the transform is its own
        material.lightMap.repeat.fromArray(scale);
        material.lightMap.offset.fromArray(offset);
        mesh.material = material;
    }

    const lightMesh = probes && (await loadProbeLighting(folder, manifest, probes, gltf.scene, bakedLamps));

    /** Lights an object from the probes round it, wherever it moves. @param {THREE.Object3D} object */
    function lightByProbes(object, keepsLightmaps = false) {
        if (!lightMesh) throw new Error('This bake has no probes: add `probes: auto` to its job.');
        object.traverse((mesh) => {
            if (!(mesh instanceof THREE.Mesh && mesh.material instanceof THREE.MeshStandardMaterial)) return;
            if (!(keepsLightmaps && mesh.material.lightMap)) lightMesh(mesh, mesh.material);
        });
    }
    if (manifest.probe_volume) lightByProbes(gltf.scene, true);
    const groups = await loadGroups(folder, manifest, probes, groupedColours(gltf.scene, lamps), shownPages);
    return { scene: gltf.scene, gltf, manifest, lightByProbes, ...groups };
}
