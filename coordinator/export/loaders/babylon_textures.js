// Loads an export's lightmap pages and probe volume as textures.
import { Constants, RawTexture, Texture } from '@babylonjs/core';
import { TABLE_WIDTH } from './babylon_shading.js';

/**
 * @import { Scene } from '@babylonjs/core'
 * @import { ImageFile, Instance, Page, Probes } from './babylon.js'
 * @import { Textures } from './babylon_shading.js'
 */

/** @param {string} url */
export async function download(url) {
    const response = await fetch(url);
    if (response.ok) return response;
    throw new Error(`${url}: HTTP status ${response.status}`);
}

/** Returns the RGB9E5 texels that end a KTX 2 file. @param {string} folder @param {ImageFile} image */
export async function loadTexels(folder, { file, width, height }) {
    return new Uint32Array((await (await download(folder + file)).arrayBuffer()).slice(-4 * width * height));
}

/** Loads a PNG whose channels are data. @param {string} url @param {Scene} scene @returns {Promise<Texture>} */
function loadLayer(url, scene) {
    return new Promise((resolve, reject) => {
        const texture = new Texture(url, scene, true, false, Texture.BILINEAR_SAMPLINGMODE, () => resolve(texture),
            (message) => reject(new Error(`${url}: ${message}`)));
        texture.wrapU = texture.wrapV = Texture.CLAMP_ADDRESSMODE;
    });
}

/** @param {string} folder @param {Page} page @param {Scene} scene */
export async function loadPage(folder, page, scene) {
    const [texels, bakedMask, bakedDirection] = await Promise.all([
        loadTexels(folder, page),
        page.shadowmask && loadLayer(folder + page.shadowmask, scene),
        page.directional && loadLayer(folder + page.directional[0], scene),
    ]);
    const light = new RawTexture(texels, page.width, page.height, Constants.TEXTUREFORMAT_RGB, scene, false, false,
        Texture.BILINEAR_SAMPLINGMODE, Constants.TEXTURETYPE_UNSIGNED_INT_5_9_9_9_REV);
    return { light, layers: { ...(bakedMask && { bakedMask }), ...(bakedDirection && { bakedDirection }) } };
}

/** A texture with the page's image and a transform of its own. @param {Texture} page @param {Instance} instance */
export function rectangleOf(page, { scale, offset }) {
    const image = page.getInternalTexture();
    image?.incrementReferences();
    const texture = new Texture(null, page.getScene(), { internalTexture: image ?? undefined });
    [texture.uScale, texture.vScale] = scale;
    [texture.uOffset, texture.vOffset] = offset;
    texture.wrapU = texture.wrapV = Texture.CLAMP_ADDRESSMODE;
    texture.coordinatesIndex = 1;
    texture.gammaSpace = false;
    texture.optimizeUVAllocation = false; // so that the lightmap always has a varying of its own
    return texture;
}

/** A texture for texelFetch, with three values in a texel. @param {number[]} values @param {number} width
 * @param {Scene} scene */
export function vectorTable(values, width, scene) {
    const rows = Math.ceil(values.length / 3 / width);
    const texels = new Float32Array(3 * width * rows);
    texels.set(values);
    return RawTexture.CreateRGBTexture(texels, width, rows, scene, false, false, Texture.NEAREST_SAMPLINGMODE,
        Constants.TEXTURETYPE_FLOAT);
}

/** @param {string} url @param {Probes} probes @param {Scene} scene @returns {Promise<Textures>} */
export async function loadVolume(url, probes, scene) {
    const words = new Uint32Array(await (await download(url)).arrayBuffer());
    const rows = Math.ceil(words.length / TABLE_WIDTH);
    const texels = new Uint32Array(TABLE_WIDTH * rows);
    texels.set(words);
    const probeCells = new RawTexture(texels, TABLE_WIDTH, rows, Constants.TEXTUREFORMAT_RED_INTEGER, scene, false,
        false, Texture.NEAREST_SAMPLINGMODE, Constants.TEXTURETYPE_UNSIGNED_INTEGER);
    return { probeCells, probeTerms: vectorTable(probes.sh, TABLE_WIDTH, scene) };
}
