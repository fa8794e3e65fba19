// The probes. Once the bake is finished, their volume lights what has no lightmap. probes.c packs them.
import { getBytes } from './link.js';
import { createTable, fillTable } from './tables.js';

export const PROBE_LIGHT = `
uniform sampler2D probeLight;

vec3 probeLux(uint probe, vec3 n) {
    float lobe[9] = float[](0.886227, 1.023327 * n.y, 1.023327 * n.z, 1.023327 * n.x, 0.858086 * n.x * n.y,
        0.858086 * n.y * n.z, 0.743125 * n.z * n.z - 0.247708, 0.858086 * n.x * n.z, 0.429043 * (n.x * n.x - n.y * n.y));
    vec3 lux = vec3(0);
    for (uint term = 0u; term < 9u; term++)
        lux += lobe[term] * texelFetch(probeLight, placeOf(9u * probe + term), 0).rgb;
    return lux;
}`;

// A cell has 25 words: its first child, its eight probes, and a byte for each voxel with a bit for each probe it sees.
export const PROBE_VOLUME = `${PROBE_LIGHT}
uniform usampler2D probeCells;
uniform vec4 probeRoot; // its lowest corner, and its side

uint wordOf(uint cell, uint word) { return texelFetch(probeCells, placeOf(25u * cell + word), 0).x; }

vec3 probeVolumeLux(vec3 point, vec3 n) {
    vec3 within = clamp((point - probeRoot.xyz) / probeRoot.w, 0.0, 0.9999999);
    uint cell = 0u;
    while (wordOf(cell, 0u) != 0u) {
        uvec3 octant = uvec3(within *= 2.0);
        cell = wordOf(cell, 0u) + octant.x + 2u * octant.y + 4u * octant.z;
        within = fract(within);
    }
    uvec3 voxel = uvec3(4.0 * within);
    uint visible = wordOf(cell, 9u + voxel.y + 4u * voxel.z) >> 8u * voxel.x;
    vec4 sum = vec4(0, 0, 0, 1e-9);
    for (uint corner = 0u; corner < 8u; corner++) {
        if ((visible >> corner & 1u) == 0u) continue;
        vec3 nearness = 1.0 - abs(within - vec3(uvec3(corner) >> uvec3(0, 1, 2) & 1u));
        sum += (nearness.x * nearness.y * nearness.z + 1e-4) * vec4(probeLux(wordOf(cell, 1u + corner), n), 1);
    }
    return max(sum.rgb / sum.w, 0.0);
}`;

/**
 * Returns the least step between two probes along an axis. In a grid or an octree, that is the smallest cell's side.
 * @param {Float32Array} places
 */
function leastStep(places) {
    const steps = [0, 1, 2].map((axis) => {
        const sorted = places.filter((_, i) => i % 4 === axis).sort();
        return sorted.reduce((least, value, i) => Math.min(least, (i && value - sorted[i - 1]) || least), Infinity);
    });
    return Math.min(...steps);
}

export class Probes {
    count = 0; // whose places have arrived
    spacing = Infinity;
    hasLight = false;
    hasVolume = false; // with its light

    /** @param {WebGL2RenderingContext} gl */
    constructor(gl) {
        this.gl = gl;
        this.uniforms = {
            probePlaces: createTable(gl, new Float32Array(4), 4),
            probeLight: createTable(gl, new Float32Array(3), 3),
            probeCells: createTable(gl, new Uint32Array(1), 1),
            probeRoot: [0, 0, 0, 1],
        };
    }

    /** Another bake has begun. */
    forget() {
        this.count = 0;
        this.hasLight = this.hasVolume = false;
    }

    /** @param {number} epoch */
    async loadPlaces(epoch) {
        const places = new Float32Array(await getBytes(`${epoch}/probe-places`));
        fillTable(this.gl, this.uniforms.probePlaces, places, 4);
        this.count = places.length / 4;
        this.spacing = leastStep(places);
    }

    /**
     * Fetches the light of the mix that is shown.
     * @param {number} epoch
     */
    async loadLight(epoch) {
        fillTable(this.gl, this.uniforms.probeLight, new Float32Array(await getBytes(`${epoch}/probe-light`)), 3);
        this.hasLight = true;
    }

    /**
     * Call it after loadLight.
     * @param {number} epoch
     */
    async loadVolume(epoch) {
        const cells = await getBytes(`${epoch}/probe-cells`);
        fillTable(this.gl, this.uniforms.probeCells, new Uint32Array(cells), 1);
        this.uniforms.probeRoot = [...new Float32Array(cells.slice(-16))];
        this.hasVolume = true;
    }
}
