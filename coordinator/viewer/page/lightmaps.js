// The lightmaps, which arrive as tiles in the form that tile_cache.c packs.

const SIDE = 16;
const TILE_WORDS = 2 * SIDE * SIDE;
const LIT = 1 << 30;
const OUTDATED = 1 << 31; // The page sets it on light from before an edit.

/**
 * Unpacks the sample count, error and state from a texel's second word.
 * @param {number} word
 */
export function texelFacts(word) {
    const [samples, error] = [(word >> 12) & 255, (word >> 20) & 255];
    return {
        lit: Boolean(word & LIT),
        outdated: Boolean(word & OUTDATED),
        samples: samples ? Math.round(2 ** ((samples - 1) / 8)) : 0,
        error: 2 ** (-error / 8),
        buried: ((word >> 28) & 3) === 3,
    };
}

export class Lightmaps {
    /** @type {WebGLTexture[]} */
    textures = [];
    #layoutKey = '';
    #sizes = '';
    /** @type {Map<string, {page: number, x: number, y: number, words: Uint32Array}>} */
    #tiles = new Map();

    /** @param {WebGL2RenderingContext} gl */
    constructor(gl) {
        this.gl = gl;
        this.blank = this.#createTexture(1, 1);
    }

    /**
     * If the pages are kept, the last bake's light stays, marked as outdated, until the new light arrives. An update may
     * add pages.
     * @param {import('./link.js').SceneInfo} info
     */
    begin({ layoutKey, pages, updated }) {
        if (Math.max(...pages.flat()) > this.gl.getParameter(this.gl.MAX_TEXTURE_SIZE))
            throw new Error('The lightmaps are larger than this browser can show; lower lightmap_size.');
        const sizes = pages.map((size) => `${size};`).join('');
        if (layoutKey !== this.#layoutKey && !(updated && sizes.startsWith(this.#sizes))) {
            this.#tiles.clear();
            for (const texture of this.textures.splice(0)) this.gl.deleteTexture(texture);
        }
        [this.#layoutKey, this.#sizes] = [layoutKey, sizes];
        for (const [width, height] of pages.slice(this.textures.length))
            this.textures.push(this.#createTexture(width, height));
        for (const tile of this.#tiles.values()) {
            for (let i = 1; i < TILE_WORDS; i += 2) tile.words[i] |= OUTDATED;
            this.#upload(tile);
        }
    }

    /** @param {ArrayBuffer} changes */
    take(changes) {
        const [version, left] = new Float64Array(changes, 0, 2);
        const words = new Uint32Array(changes, 16);
        for (let at = 0; at < words.length; at += 3 + TILE_WORDS) {
            const [page, x, y] = words.subarray(at, at + 3);
            const key = `${page} ${x} ${y}`;
            const tile = this.#tiles.get(key) ?? { page, x, y, words: new Uint32Array(TILE_WORDS) };
            for (let i = 0, from = at + 3; i < TILE_WORDS; i += 2, from += 2) {
                if (!(words[from + 1] & LIT)) continue;
                tile.words[i] = words[from];
                tile.words[i + 1] = words[from + 1];
            }
            this.#tiles.set(key, tile);
            this.#upload(tile);
        }
        return { version, left, changed: words.length > 0 };
    }

    /**
     * @param {number} width
     * @param {number} height
     */
    #createTexture(width, height) {
        const { gl } = this;
        const texture = gl.createTexture();
        gl.bindTexture(gl.TEXTURE_2D, texture);
        gl.texStorage2D(gl.TEXTURE_2D, 1, gl.RG32UI, SIDE * Math.ceil(width / SIDE), SIDE * Math.ceil(height / SIDE));
        gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
        gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
        return texture;
    }

    /** @param {{page: number, x: number, y: number, words: Uint32Array}} tile */
    #upload({ page, x, y, words }) {
        const { gl } = this;
        gl.bindTexture(gl.TEXTURE_2D, this.textures[page]);
        gl.texSubImage2D(gl.TEXTURE_2D, 0, x, y, SIDE, SIDE, gl.RG_INTEGER, gl.UNSIGNED_INT, words);
    }
}
