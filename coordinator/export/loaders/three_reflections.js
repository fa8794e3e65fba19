// Loads the sky and the rooms' reflection probes, and prefilters them for each roughness.
//
// One mesh often runs through many rooms, so each pixel chooses its own probe. three.js's PMREM gives a cube map for
// each probe, and WebGL has no arrays of those. So the probes are filtered here, in the same way, and share one atlas.
import * as THREE from 'three';
import { ROOM } from './three_shading.js';
import { halfTexture, loadImage, toHalves } from './three_textures.js';

/**
 * @import { Manifest } from './three.js'
 * @import { Image } from './three_textures.js'
 * @import { Tsl } from './three_shading.js'
 */

const WIDTH = 256, LEAST_WIDTH = 16; // of an image in the atlas's first and last mip level
const MOST_HEIGHT = 8192; // of the atlas

/** Averages or repeats pixels. @param {Image} image @param {number} width @returns {Image} */
function resized(image, width) {
    const [height, ratio] = [width / 2, image.width / width];
    const [data, span] = [new Float32Array(4 * width * height), Math.ceil(ratio)];
    for (let y = 0; y < height * span; y++)
        for (let x = 0; x < width * span; x++) {
            const from = 4 * (Math.floor((y * ratio) / span) * image.width + Math.floor((x * ratio) / span));
            const to = 4 * (Math.floor(y / span) * width + Math.floor(x / span));
            for (let c = 0; c < 3; c++) data[to + c] += image.data[from + c] / (span * span);
        }
    return { data, width, height };
}

/**
 * The GGX lobe seen along the normal (Karis 2013), for the pixels of one row. They differ only by a turn, so they share
 * their weights.
 * @param {number} width @param {number} row @param {number} roughness
 */
function lobeOfRow(width, row, roughness) {
    const [step, alphaSquared] = [(2 * Math.PI) / width, roughness ** 4];
    const taps = [];
    for (let y = 0; y < width / 2; y++)
        for (let x = 0; x <= width / 2; x++) {
            const [own, other] = [(row + 0.5) * step, (y + 0.5) * step];
            const cosine = Math.cos(own) * Math.cos(other) + Math.sin(own) * Math.sin(other) * Math.cos(x * step);
            const density = cosine * (alphaSquared / (((1 + cosine) / 2) * (alphaSquared - 1) + 1)) ** 2;
            if (density < 2e-3) break;
            const weight = density * Math.sin(other);
            taps.push({ x, y, weight });
            if (x > 0 && x < width / 2) taps.push({ x: width - x, y, weight });
        }
    const total = taps.reduce((sum, { weight }) => sum + weight, 0);
    return taps.map(({ x, y, weight }) => ({ x, y, weight: weight / total }));
}

/** Returns one mip level of the atlas. @param {Image[]} images @param {number} roughness */
function atlasLevel(images, roughness) {
    const [{ width, height }] = images;
    const atlas = new Float32Array(4 * width * height * images.length);
    for (let row = 0; row < height; row++) {
        const taps = roughness > 0 ? lobeOfRow(width, row, roughness) : [{ x: 0, y: row, weight: 1 }];
        images.forEach(({ data }, index) => {
            for (const { x, y, weight } of taps)
                for (let column = 0, to = 4 * width * (index * height + row); column < width; column++, to += 4) {
                    const from = 4 * (y * width + ((column + x) & (width - 1)));
                    atlas[to] += weight * data[from];
                    atlas[to + 1] += weight * data[from + 1];
                    atlas[to + 2] += weight * data[from + 2];
                }
        });
    }
    return { data: toHalves(atlas), width, height: height * images.length };
}

/** Level k of n has the roughness r for which r (2 - r) = k / n. @param {Image[]} images */
function prefilter(images) {
    let width = WIDTH;
    while ((images.length * width) / 2 > MOST_HEIGHT) width /= 2;
    const lastLevel = Math.log2(width / LEAST_WIDTH);
    const levels = Array.from({ length: lastLevel + 1 }, (_, level) => {
        images = images.map((image) => resized(image, width >> level));
        return atlasLevel(images, 1 - Math.sqrt(1 - level / lastLevel));
    });
    return { atlas: Object.assign(halfTexture(levels), { wrapS: THREE.RepeatWrapping }), height: width / 2, lastLevel };
}

/** three.js wants the bottom row first, and +X in the middle where the export has -Z. @param {Image} sky */
function backgroundOf({ data, width, height }) {
    const turned = new Float32Array(data.length);
    for (let y = 0; y < height; y++) {
        const [row, to] = [data.subarray(4 * width * y, 4 * width * (y + 1)), 4 * width * (height - 1 - y)];
        turned.set(row.subarray(width), to);
        turned.set(row.subarray(0, width), to + 3 * width);
    }
    const texture = halfTexture([{ data: toHalves(turned), width, height }]);
    return Object.assign(texture, { mapping: THREE.EquirectangularReflectionMapping, wrapS: THREE.RepeatWrapping });
}

/** @param {{low: number[], high: number[]}} box */
const volumeOf = ({ low, high }) => (high[0] - low[0]) * (high[1] - low[1]) * (high[2] - low[2]);

/** @param {Tsl} t @param {string} folder @param {Manifest} manifest */
export async function loadReflections(t, folder, manifest) {
    // Of two rooms that hold a point, the first wins.
    const rooms = [...(manifest.reflections ?? [])].sort((a, b) => volumeOf(a) - volumeOf(b));
    if (!rooms.length && !manifest.sky) return undefined;
    const [sky, ...images] = await Promise.all([manifest.sky, ...rooms].map((entry) =>
        entry ? loadImage(folder + entry.file) : { data: new Float32Array(8), width: 2, height: 1 }));
    const { atlas, height, lastLevel } = prefilter([...images, sky]);

    const entries = new Float32Array(4 * ROOM.width * (rooms.length + 1)).fill(1);
    const table = new THREE.DataTexture(entries, ROOM.width, rooms.length + 1, THREE.RGBAFormat, THREE.FloatType);
    /** @param {number} row @param {number} column @param {number[]} values */
    function put(row, column, values) {
        entries.set(values, 4 * (ROOM.width * row + column));
        table.needsUpdate = true;
    }
    [...rooms, { low: [-1, -1, -1], high: [1, 1, 1], position: [0, 0, 0] }].forEach((room, row) => {
        for (const key of /** @type {const} */ (['low', 'high', 'position'])) put(row, ROOM[key], room[key]);
    });
    return {
        nodes: { atlas: t.texture(atlas), table: t.texture(table), roomCount: rooms.length, height, lastLevel },
        background: manifest.sky && backgroundOf(sky),
        rooms,
        /** Multiplies a room's image, or after those the sky's. @param {number} row @param {THREE.Color} colour */
        tint: (row, colour) => put(row, ROOM.tint, colour.toArray()),
    };
}
