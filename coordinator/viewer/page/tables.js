// Keeps long arrays in textures, for shaders to index.

const WIDTH = 2048;

export const TABLE_PLACE = `ivec2 placeOf(uint item) { return ivec2(item % ${WIDTH}u, item / ${WIDTH}u); }`;

/**
 * @param {WebGL2RenderingContext} gl
 * @param {WebGLTexture} texture
 * @param {Uint32Array | Float32Array} values
 * @param {1 | 3 | 4} channels Of an item, which is one word, or three or four floats.
 */
export function fillTable(gl, texture, values, channels) {
    const [stored, format, type] = {
        1: [gl.R32UI, gl.RED_INTEGER, gl.UNSIGNED_INT],
        3: [gl.RGB32F, gl.RGB, gl.FLOAT],
        4: [gl.RGBA32F, gl.RGBA, gl.FLOAT],
    }[channels];
    const rows = Math.ceil(values.length / channels / WIDTH);
    const padded = new (channels === 1 ? Uint32Array : Float32Array)(channels * WIDTH * rows);
    padded.set(values);
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texImage2D(gl.TEXTURE_2D, 0, stored, WIDTH, rows, 0, format, type, padded);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
}

/**
 * @param {WebGL2RenderingContext} gl
 * @param {Uint32Array | Float32Array} values
 * @param {1 | 3 | 4} channels
 */
export function createTable(gl, values, channels) {
    const texture = gl.createTexture();
    fillTable(gl, texture, values, channels);
    return texture;
}
