// The triangles, images and sky. What a new bake shares with the last is not fetched again.
import { getBytes } from './link.js';

/** @import { ImageMap, SceneInfo } from './link.js' */
/** @typedef {{page: number, material: number, first: number, count: number, base: number, copies: number}} Draw */

const FLOAT_ATTRIBUTES = [3, 2, 2, 2, 4]; // as mesh.c has them; the surface's number follows
const VERTEX_BYTES = 56;
const INSTANCE_LOCATION = 6; // of the first of three rows, which a number to add to the surface's follows
const INSTANCE_BYTES = 64;
const HEADER_BYTES = 16;
const DRAW_BYTES = 24;

/** @param {ImageMap} map */
function keyOf({ key, wrap, nearest }) {
    return `${key} ${wrap} ${nearest}`;
}

export class Scene {
    /** @type {SceneInfo | null} */
    info = null;
    /** @type {Draw[]} */
    draws = [];
    /** @type {Map<string, WebGLTexture>} */
    #images = new Map();

    /** @param {WebGL2RenderingContext} gl */
    constructor(gl) {
        this.gl = gl;
        this.vertexArray = gl.createVertexArray();
        this.vertices = gl.createBuffer();
        this.indices = gl.createBuffer();
        this.instances = gl.createBuffer();
        this.sky = gl.createTexture();
        const [wrap, white] = [/** @type {[number, number]} */ ([0, 0]), new Uint8Array(4).fill(255)];
        this.white = this.#createImage({ key: '', image: 0, width: 1, height: 1, wrap, nearest: true }, white);
    }

    /**
     * Changes nothing unless all of it arrives.
     * @param {number} epoch
     * @param {SceneInfo} info
     */
    async load(epoch, info) {
        const { sky } = info;
        const [mesh, skyPixels] = await Promise.all([
            info.meshKey === this.info?.meshKey ? null : getBytes(`${epoch}/mesh`),
            sky.key === this.info?.sky.key || !sky.width ? null : getBytes(`${epoch}/sky`),
        ]);
        if (mesh) this.#takeMesh(mesh);
        if (skyPixels) this.#takeSky(sky.width, sky.height, new Float32Array(skyPixels));
        if (!sky.width) this.#takeSky(1, 1, Float32Array.of(1, 1, 1));
        this.info = info;
    }

    /**
     * @param {number} epoch
     * @param {() => void} arrived Called for each.
     */
    async loadImages(epoch, arrived) {
        const maps = (this.info?.materials ?? []).flatMap((material) => [material.baseMap, material.emissionMap]);
        const wanted = new Map(maps.filter((map) => map !== null).map((map) => [keyOf(map), map]));
        for (const [key, texture] of this.#images) {
            if (wanted.has(key)) continue;
            this.gl.deleteTexture(texture);
            this.#images.delete(key);
        }
        for (const [key, map] of wanted) {
            if (this.#images.has(key)) continue;
            const pixels = new Uint8Array(await getBytes(`${epoch}/image/${map.image}`));
            if (!this.#images.has(key)) this.#images.set(key, this.#createImage(map, pixels));
            arrived();
        }
    }

    /**
     * Returns a texture, which is white until it has arrived.
     * @param {ImageMap | null} map
     */
    image(map) {
        return (map && this.#images.get(keyOf(map))) ?? this.white;
    }

    /**
     * Draws with the vertex array, which must be bound. WebGL has no base instance, so the attributes are moved instead.
     * @param {Draw} draw
     */
    draw({ first, count, base, copies }) {
        const { gl } = this;
        gl.bindBuffer(gl.ARRAY_BUFFER, this.instances);
        for (let row = 0; row < 4; row++) {
            const [location, offset] = [INSTANCE_LOCATION + row, INSTANCE_BYTES * base + 16 * row];
            gl.enableVertexAttribArray(location);
            gl.vertexAttribDivisor(location, 1);
            if (row < 3) gl.vertexAttribPointer(location, 4, gl.FLOAT, false, INSTANCE_BYTES, offset);
            else gl.vertexAttribIPointer(location, 1, gl.UNSIGNED_INT, INSTANCE_BYTES, offset);
        }
        gl.drawElementsInstanced(gl.TRIANGLES, count, gl.UNSIGNED_INT, 4 * first, copies);
    }

    /** @param {ArrayBuffer} mesh */
    #takeMesh(mesh) {
        const { gl } = this;
        const [drawCount, vertexCount, indexCount] = new Uint32Array(mesh, 0, 3);
        const verticesAt = HEADER_BYTES + DRAW_BYTES * drawCount;
        const indicesAt = verticesAt + vertexCount * VERTEX_BYTES;
        this.draws = Array.from({ length: drawCount }, (_, i) => {
            const [page, material, first, count, base, copies] = new Uint32Array(mesh, HEADER_BYTES + DRAW_BYTES * i, 6);
            return { page, material, first, count, base, copies };
        });
        gl.bindBuffer(gl.ARRAY_BUFFER, this.instances);
        gl.bufferData(gl.ARRAY_BUFFER, new Uint8Array(mesh, indicesAt + 4 * indexCount), gl.STATIC_DRAW);
        gl.bindVertexArray(this.vertexArray);
        gl.bindBuffer(gl.ARRAY_BUFFER, this.vertices);
        gl.bufferData(gl.ARRAY_BUFFER, new Uint8Array(mesh).subarray(verticesAt, indicesAt), gl.STATIC_DRAW);
        gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, this.indices);
        gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, new Uint8Array(mesh, indicesAt, 4 * indexCount), gl.STATIC_DRAW);
        let offset = 0;
        for (const [location, size] of FLOAT_ATTRIBUTES.entries()) {
            gl.enableVertexAttribArray(location);
            gl.vertexAttribPointer(location, size, gl.FLOAT, false, VERTEX_BYTES, offset);
            offset += 4 * size;
        }
        gl.enableVertexAttribArray(FLOAT_ATTRIBUTES.length);
        gl.vertexAttribIPointer(FLOAT_ATTRIBUTES.length, 1, gl.UNSIGNED_INT, VERTEX_BYTES, offset);
    }

    /**
     * @param {number} width
     * @param {number} height
     * @param {Float32Array} pixels
     */
    #takeSky(width, height, pixels) {
        const { gl } = this;
        gl.bindTexture(gl.TEXTURE_2D, this.sky);
        gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGB9_E5, width, height, 0, gl.RGB, gl.FLOAT, pixels);
        gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
        gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_T, gl.CLAMP_TO_EDGE);
    }

    /**
     * @param {ImageMap} map
     * @param {Uint8Array} pixels
     */
    #createImage({ width, height, wrap, nearest }, pixels) {
        const { gl } = this;
        const wraps = [gl.REPEAT, gl.CLAMP_TO_EDGE, gl.MIRRORED_REPEAT];
        const texture = gl.createTexture();
        gl.bindTexture(gl.TEXTURE_2D, texture);
        gl.texImage2D(gl.TEXTURE_2D, 0, gl.SRGB8_ALPHA8, width, height, 0, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
        gl.generateMipmap(gl.TEXTURE_2D);
        gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR_MIPMAP_LINEAR);
        gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, nearest ? gl.NEAREST : gl.LINEAR);
        gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_S, wraps[wrap[0]]);
        gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_T, wraps[wrap[1]]);
        const anisotropy = gl.getExtension('EXT_texture_filter_anisotropic');
        if (anisotropy && !nearest) gl.texParameterf(gl.TEXTURE_2D, anisotropy.TEXTURE_MAX_ANISOTROPY_EXT, 8);
        return texture;
    }
}
