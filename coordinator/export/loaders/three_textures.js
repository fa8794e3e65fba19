// Loads the images of an export. Each has its top row first, where v is 0.
import * as THREE from 'three';
import { EXRLoader } from 'three/addons/loaders/EXRLoader.js';
import { HDRLoader } from 'three/addons/loaders/HDRLoader.js';

/**
 * @import { Page, Renderer } from './three.js'
 * @typedef {{data: Float32Array, width: number, height: number}} Image RGBA.
 * @typedef {{folder: string, encoding: string, renderer?: Renderer}} Origin
 */

/** @type {Map<string, THREE.CompressedPixelFormat>} */
const BLOCK_FORMATS = new Map([['bc6h', THREE.RGB_BPTC_UNSIGNED_Format], ['astc', THREE.RGBA_ASTC_4x4_Format]]);

/** @param {string} url */
export async function download(url) {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`${url}: ${response.status} ${response.statusText}`);
    return response;
}

/** @param {string} url */
export const downloadBytes = async (url) => (await download(url)).arrayBuffer();

/** @template {THREE.Texture} T @param {T} texture */
export function filtered(texture) {
    texture.magFilter = THREE.LinearFilter;
    texture.minFilter = texture.mipmaps.length > 1 ? THREE.LinearMipmapLinearFilter : THREE.LinearFilter;
    texture.generateMipmaps = texture.flipY = false;
    texture.needsUpdate = true;
    return texture;
}

/** @param {Float32Array} values */
export function toHalves(values) {
    const halves = new Uint16Array(values.length);
    for (let i = 0; i < values.length; i++)
        halves[i] = THREE.DataUtils.toHalfFloat(Math.max(Math.min(values[i], 65504), -65504));
    return halves;
}

/** @param {{data: Uint16Array, width: number, height: number}[]} levels RGBA half floats. */
export function halfTexture(levels) {
    const [{ data, width, height }] = levels;
    const texture = new THREE.DataTexture(data, width, height, THREE.RGBAFormat, THREE.HalfFloatType);
    return filtered(Object.assign(texture, { mipmaps: levels.length > 1 ? levels : [] }));
}

/** @param {ArrayBuffer} file @param {typeof THREE.FloatType | typeof THREE.HalfFloatType} type */
function parseExr(file, type) {
    const { data, width, height } = /** @type {Image} */ (new EXRLoader().setDataType(type).parse(file));
    const [flipped, row] = [data.slice(), 4 * width]; // EXRLoader gives the bottom row first
    for (let y = 0; y < height; y++) flipped.set(data.subarray(y * row, (y + 1) * row), (height - 1 - y) * row);
    return { data: flipped, width, height };
}

/** @param {string} url */
export async function loadImage(url) {
    return parseExr(await downloadBytes(url), THREE.FloatType);
}

/** Returns the first mip levels of a KTX 2 file. @param {ArrayBuffer} file @param {number} count */
function ktx2Levels(file, count) {
    const view = new DataView(file);
    const word = (/** @type {number} */ at) => view.getUint32(at, true);
    return Array.from({ length: count }, (_, level) => ({
        data: new Uint8Array(file, word(80 + 24 * level), word(88 + 24 * level)).slice(),
        width: Math.max(word(20) >> level, 1),
        height: Math.max(word(24) >> level, 1),
    }));
}

/** @type {WebGL2RenderingContext | null | undefined} */
let spareContext;

/**
 * Without a renderer, a context of our own shows what the browser has.
 * @param {string} encoding @param {Renderer} [renderer]
 */
function canSample(encoding, renderer) {
    if (!BLOCK_FORMATS.has(encoding)) return true;
    const gl = renderer ? renderer.getContext() : (spareContext ??= new OffscreenCanvas(1, 1).getContext('webgl2'));
    if (gl instanceof WebGL2RenderingContext)
        return encoding === 'bc6h' ? gl.getExtension('EXT_texture_compression_bptc') !== null
            : gl.getExtension('WEBGL_compressed_texture_astc')?.getSupportedProfiles().includes('hdr');
    // WebGPU has no ASTC of high dynamic range.
    return encoding === 'bc6h' && renderer && 'hasFeature' in renderer && renderer.hasFeature('texture-compression-bc');
}

/** Loads an image that is not in blocks. @param {Origin} origin @param {string} name */
export async function loadLight({ folder, encoding }, name) {
    const file = await downloadBytes(folder + name);
    if (name.endsWith('.ktx2')) {
        const [{ data, width, height }] = ktx2Levels(file, 1);
        const texels = new Uint32Array(data.buffer);
        return filtered(new THREE.DataTexture(texels, width, height, THREE.RGBFormat, THREE.UnsignedInt5999Type));
    }
    const type = encoding === 'exr' ? THREE.FloatType : THREE.HalfFloatType;
    const { data, width, height } =
        name.endsWith('.hdr') ? new HDRLoader().setDataType(type).parse(file) : parseExr(file, type);
    return filtered(new THREE.DataTexture(data, width, height, THREE.RGBAFormat, type));
}

/**
 * Loads the first of a page's files that the GPU can sample, with those mip levels in which no charts bleed.
 * @param {Origin} origin @param {Page} page @returns {Promise<THREE.Texture>}
 */
export async function loadPageLight(origin, page) {
    const choices = [{ encoding: origin.encoding, file: page.file }, ...(page.fallbacks ?? [])];
    const choice = choices.find(({ encoding }) => canSample(encoding, origin.renderer));
    if (!choice) throw new Error(`This GPU cannot sample ${page.file}, and the export has no fallback for it.`);
    const format = BLOCK_FORMATS.get(choice.encoding);
    if (!format) return loadLight(origin, choice.file);
    const levels = ktx2Levels(await downloadBytes(origin.folder + choice.file), page.clean_levels || 1);
    return filtered(new THREE.CompressedTexture(levels, levels[0].width, levels[0].height, format));
}

/**
 * Makes one texture of the directional layer's three images, with the mean of each one's colours.
 * @param {string} folder @param {string[]} names
 */
export async function loadDirection(folder, names) {
    const axes = await Promise.all(names.map((name) => loadImage(folder + name)));
    const vectors = new Float32Array(axes[0].data.length);
    axes.forEach(({ data }, axis) => {
        for (let at = 0; at < data.length; at += 4) vectors[at + axis] = (data[at] + data[at + 1] + data[at + 2]) / 3;
    });
    return halfTexture([{ ...axes[0], data: toHalves(vectors) }]);
}

/** Its alpha is a lamp like the other channels, so they must not be multiplied by it. @param {string} url */
export async function loadMask(url) {
    const file = await (await download(url)).blob();
    const image = await createImageBitmap(file, { premultiplyAlpha: 'none', colorSpaceConversion: 'none' });
    return filtered(new THREE.Texture(image));
}
