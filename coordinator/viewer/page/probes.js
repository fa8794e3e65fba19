// The probe volume, which lights what has no lightmap once the bake is finished. probes.c packs it.
import { getBytes } from './link.js';

const WIDTH = 2048; // of the textures that hold its arrays

// A cell has 25 words: its first child, its eight probes, and a byte for each voxel with a bit for each probe it sees.
export const PROBE_VOLUME = `
uniform usampler2D probeCells;
uniform sampler2D probeLight;
uniform vec4 probeRoot; // its lowest corner, and its side

ivec2 placeOf(uint item) { return ivec2(item % ${WIDTH}u, item / ${WIDTH}u); }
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
    float lobe[9] = float[](0.886227, 1.023327 * n.y, 1.023327 * n.z, 1.023327 * n.x, 0.858086 * n.x * n.y,
        0.858086 * n.y * n.z, 0.743125 * n.z * n.z - 0.247708, 0.858086 * n.x * n.z, 0.429043 * (n.x * n.x - n.y * n.y));
    vec4 sum = vec4(0, 0, 0, 1e-9);
    for (uint corner = 0u; corner < 8u; corner++) {
        if ((visible >> corner & 1u) == 0u) continue;
        vec3 nearness = 1.0 - abs(within - vec3(uvec3(corner) >> uvec3(0, 1, 2) & 1u)), lux = vec3(0);
        uint first = 9u * wordOf(cell, 1u + corner);
        for (uint term = 0u; term < 9u; term++) lux += lobe[term] * texelFetch(probeLight, placeOf(first + term), 0).rgb;
        sum += (nearness.x * nearness.y * nearness.z + 1e-4) * vec4(lux, 1);
    }
    return max(sum.rgb / sum.w, 0.0);
}`;

export class Probes {
    ready = false;
    #epoch = 0; // of the cells

    /** @param {WebGL2RenderingContext} gl */
    constructor(gl) {
        this.gl = gl;
        this.uniforms = { probeCells: gl.createTexture(), probeLight: gl.createTexture(), probeRoot: [0, 0, 0, 1] };
        this.#upload(this.uniforms.probeCells, new Uint32Array(1));
        this.#upload(this.uniforms.probeLight, new Float32Array(3));
    }

    /**
     * Fetches the light of the mix that is shown, and the cells if they are another bake's.
     * @param {number} epoch
     */
    async load(epoch) {
        const cells = epoch === this.#epoch ? null : await getBytes(`${epoch}/probe-cells`);
        this.#upload(this.uniforms.probeLight, new Float32Array(await getBytes(`${epoch}/probe-light`)));
        if (cells) {
            this.#upload(this.uniforms.probeCells, new Uint32Array(cells));
            this.uniforms.probeRoot = [...new Float32Array(cells.slice(-16))];
        }
        this.#epoch = epoch;
        this.ready = true;
    }

    /**
     * @param {WebGLTexture} texture
     * @param {Uint32Array | Float32Array} values Words, or RGB colours.
     */
    #upload(texture, values) {
        const { gl } = this;
        const isColour = values instanceof Float32Array;
        const rows = Math.ceil(values.length / (isColour ? 3 : 1) / WIDTH);
        const padded = isColour ? new Float32Array(3 * WIDTH * rows) : new Uint32Array(WIDTH * rows);
        padded.set(values);
        const [stored, format, type] = isColour ? [gl.RGB32F, gl.RGB, gl.FLOAT] : [gl.R32UI, gl.RED_INTEGER, gl.UNSIGNED_INT];
        gl.bindTexture(gl.TEXTURE_2D, texture);
        gl.texImage2D(gl.TEXTURE_2D, 0, stored, WIDTH, rows, 0, format, type, padded);
        gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
        gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
    }
}
