// Loads the light probes, which light what has no lightmap.
import * as THREE from 'three';
import { PROBE_ENTRIES, TABLE_WIDTH } from './three_shading.js';
import { download, downloadBytes } from './three_textures.js';

/**
 * @import { Manifest } from './three.js'
 * @import { Tsl, VolumeNodes } from './three_shading.js'
 * @typedef {{positions: number[], valid: boolean[], sh: number[], volume?: VolumeNodes, upload?: () => void}} Probes
 *     `upload` sends `sh` to the volume again.
 */

/**
 * Blends the eight valid probes nearest to a point, with weights that fall to nothing at the ninth.
 * @param {Probes} probes @param {THREE.Vector3} point @param {THREE.Vector3[]} coefficients
 */
export function blendProbes({ positions, valid, sh }, point, coefficients) {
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
 * Lists the valid probes that are clear of a box's walls.
 * @param {Probes} probes @param {{low: number[], high: number[]}} box
 */
export function probesInside({ positions, valid }, { low, high }) {
    return [...valid.keys()].filter((probe) => valid[probe] && low.every((start, axis) =>
        Math.abs((positions[3 * probe + axis] - start) / (high[axis] - start) - 0.5) < 0.45));
}

/** @param {Tsl} t @param {string} folder @param {NonNullable<Manifest['probe_volume']>} volume @param {number[]} sh */
async function loadVolume(t, folder, { file, shadowmask, low, side }, sh) {
    const words = new Uint32Array(await downloadBytes(folder + file));
    const masks = new Uint8Array(shadowmask ? await downloadBytes(folder + shadowmask) : []);
    const entries = (sh.length / 27) * PROBE_ENTRIES;
    const [cellRows, lightRows] = [words.length, entries].map((count) => Math.ceil(count / TABLE_WIDTH));
    const [cells, light] = [new Uint32Array(TABLE_WIDTH * cellRows), new Float32Array(4 * TABLE_WIDTH * lightRows)];
    cells.set(words);
    masks.forEach((value, i) => (light[4 * (Math.floor(i / 4) + 1) * PROBE_ENTRIES - 4 + (i % 4)] = value / 255));
    const cellTexture =
        new THREE.DataTexture(cells, TABLE_WIDTH, cellRows, THREE.RedIntegerFormat, THREE.UnsignedIntType);
    const lightTexture = new THREE.DataTexture(light, TABLE_WIDTH, lightRows, THREE.RGBAFormat, THREE.FloatType);
    cellTexture.needsUpdate = true;
    function upload() {
        sh.forEach((value, i) => (light[i + Math.floor(i / 3) + 4 * Math.floor(i / 27)] = value));
        lightTexture.needsUpdate = true;
    }
    upload();
    return { volume: { cells: t.texture(cellTexture), light: t.texture(lightTexture), low, side }, upload };
}

/** @param {Tsl} t @param {string} folder @param {Manifest} manifest @returns {Promise<Probes | undefined>} */
export async function loadProbes(t, folder, manifest) {
    if (!manifest.probes) return undefined;
    const probes = await (await download(folder + manifest.probes)).json();
    return { ...probes, ...(manifest.probe_volume && (await loadVolume(t, folder, manifest.probe_volume, probes.sh))) };
}
