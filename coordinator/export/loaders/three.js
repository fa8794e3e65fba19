// Loads a Lightfarm export into three.js (WebGLRenderer):
//
//     const level = await loadLightmapped('level/');
//     scene.add(level.scene);
//     level.lightByProbes(player);
import * as THREE from 'three';
import { EXRLoader } from 'three/addons/loaders/EXRLoader.js';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import { HDRLoader } from 'three/addons/loaders/HDRLoader.js';

/**
 * @typedef {{node: number, primitive: number, lightmap: number, scale: number[], offset: number[]}} Instance
 * @typedef {{file: string, width: number, height: number}} Page
 * @typedef {{scene: string, encoding: string, exposure: number, probes?: string, lightmaps: Page[],
 *            instances: Instance[], lights: {node: number, baked: boolean}[]}} Manifest
 * @typedef {{positions: number[], valid: boolean[], sh: number[]}} Probes
 */

// Radiance in spherical harmonics, under the cosine lobe about a normal (Ramamoorthi and Hanrahan 2001).
const PROBE_IRRADIANCE = `vec3 probeIrradiance(vec3 n) {
    return max(0.886227 * probe[0] + 1.023327 * (probe[1] * n.y + probe[2] * n.z + probe[3] * n.x)
        + 0.858086 * (probe[4] * n.x * n.y + probe[5] * n.y * n.z + probe[7] * n.x * n.z)
        + 0.247708 * probe[6] * (3.0 * n.z * n.z - 1.0) + 0.429043 * probe[8] * (n.x * n.x - n.y * n.y), 0.0);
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
 * @param {THREE.Vector3[]} [probe]
 */
function litOnce(original, irradiance, bakedLamps, probe) {
    const material = original.clone();
    const isBaked = bakedLamps.map((_, i) => `colour == bakedColours[${i}]`).join(' || ') || 'false';
    const lamps = THREE.ShaderChunk.lights_fragment_begin
        .replace(/get\w+LightInfo\( (\w+),/g, 'baked = isBaked($1.color); before = reflectedLight.directDiffuse; $&')
        .replace(/RE_Direct\( .*;/g, '$& if (baked) reflectedLight.directDiffuse = before;');
    material.customProgramCacheKey = () => irradiance + isBaked;
    material.onBeforeCompile = (shader) => {
        shader.uniforms.probe = { value: probe };
        shader.uniforms.bakedColours = {
            get value() {
                return bakedLamps.map((lamp) => lamp.color.clone().multiplyScalar(lamp.intensity));
            },
        };
        shader.fragmentShader = shader.fragmentShader
            .replace('void main() {', `uniform vec3 probe[9], bakedColours[${bakedLamps.length || 1}];
                bool isBaked(vec3 colour) { return ${isBaked}; }
                ${PROBE_IRRADIANCE}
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
 * The objects of a node's own, in the order of its primitives: not those of the nodes under it.
 * @param {THREE.Object3D} object @param {Set<THREE.Object3D>} nodes @returns {THREE.Object3D[]}
 */
function partsOf(object, nodes) {
    return [object, ...object.children.filter((child) => !nodes.has(child)).flatMap((child) => partsOf(child, nodes))];
}

/**
 * @param {string} folder The export's URL, ending in a slash.
 * @param {GLTFLoader} [loader]
 */
export async function loadLightmapped(folder, loader = new GLTFLoader()) {
    /** @type {Manifest} */
    const manifest = await (await download(`${folder}lightmaps.json`)).json();
    const [gltf, pages] = await Promise.all([
        loader.loadAsync(folder + manifest.scene),
        Promise.all(manifest.lightmaps.map((page) => loadPage(folder + page.file, page, manifest.encoding))),
    ]);
    /** @type {Probes | undefined} */
    const probes = manifest.probes && (await (await download(folder + manifest.probes)).json());
    /** @type {THREE.Object3D[]} */
    const nodes = await gltf.parser.getDependencies('node');
    const nodeSet = new Set(nodes);
    const bakedLamps = manifest.lights.filter(({ baked }) => baked)
        .flatMap(({ node }) => partsOf(nodes[node], nodeSet).filter((part) => part instanceof THREE.Light));

    for (const { node, primitive, lightmap, scale, offset } of manifest.instances) {
        const mesh = partsOf(nodes[node], nodeSet).filter((part) => 'geometry' in part)[primitive];
        if (!(mesh instanceof THREE.Mesh && mesh.material instanceof THREE.MeshStandardMaterial)) continue;
        const material = litOnce(mesh.material, 'lightMapIrradiance', bakedLamps);
        material.lightMap = pages[lightmap].clone(); // shares the image; only the transform is its own
        material.lightMap.repeat.fromArray(scale);
        material.lightMap.offset.fromArray(offset);
        mesh.material = material;
    }

    /** Lights an object from the probes round it, wherever it moves. @param {THREE.Object3D} object */
    function lightByProbes(object) {
        if (!probes) throw new Error('This bake has no probes: add `probes` to its job.');
        object.traverse((mesh) => {
            if (!(mesh instanceof THREE.Mesh && mesh.material instanceof THREE.MeshStandardMaterial)) return;
            const { coefficients } = new THREE.SphericalHarmonics3();
            const place = new THREE.Vector3();
            const irradiance = 'probeIrradiance(geometryNormal * mat3(viewMatrix))';
            mesh.material = litOnce(mesh.material, irradiance, bakedLamps, coefficients);
            mesh.onBeforeRender = () =>
                blendProbes(probes, gltf.scene.worldToLocal(mesh.getWorldPosition(place)), coefficients);
        });
    }
    return { scene: gltf.scene, gltf, manifest, lightByProbes };
}
