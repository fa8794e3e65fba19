// Loads the sky and the rooms' reflection probes, and prefilters them for each roughness.
import {
    Constants, CreateBox, HDRFiltering, PBRMaterial, RawCubeTexture, RawTexture2DArray, Texture, ToHalfFloat, Vector3,
} from '@babylonjs/core';
import { BAND_ROWS, BANDS, ROOM_ROWS, ROOM_WIDTH, SHARP_ROWS } from './babylon_shading.js';
import { loadTexels, vectorTable } from './babylon_textures.js';

/**
 * @import { Scene } from '@babylonjs/core'
 * @import { ImageFile, Manifest, Room } from './babylon.js'
 * @import { Textures } from './babylon_shading.js'
 * @typedef {{width: number, height: number, rgb: Float32Array}} Panorama An equirectangular image, top row first.
 */

/** @param {string} folder @param {ImageFile} image @returns {Promise<Panorama>} */
async function loadPanorama(folder, image) {
    const texels = await loadTexels(folder, image);
    const rgb = new Float32Array(3 * texels.length);
    texels.forEach((texel, i) => {
        for (let c = 0; c < 3; c++) rgb[3 * i + c] = ((texel >>> (9 * c)) & 511) * 2 ** ((texel >>> 27) - 24);
    });
    return { width: image.width, height: image.height, rgb };
}

/** Returns the bilinear radiance in a direction of glTF's space. @param {Panorama} panorama @param {Vector3} way */
function radianceTowards({ width, height, rgb }, { x, y, z }) {
    const column = (1.5 + Math.atan2(x, -z) / (2 * Math.PI)) * width - 0.5;
    const row = Math.max((Math.atan2(Math.sqrt(x * x + z * z), y) / Math.PI) * height - 0.5, 0);
    const sum = new Vector3();
    for (let i = 0; i < 4; i++) {
        const weight = (i & 1 ? column % 1 : 1 - (column % 1)) * (i & 2 ? row % 1 : 1 - (row % 1));
        const rowStart = Math.min(Math.floor(row) + (i >> 1), height - 1) * width;
        const at = 3 * (rowStart + ((Math.floor(column) + (i & 1)) % width));
        sum.addInPlaceFromFloats(weight * rgb[at], weight * rgb[at + 1], weight * rgb[at + 2]);
    }
    return sum;
}

/** @param {number} width @param {number} height @param {(way: Vector3) => Vector3} radiance @returns {Panorama} */
function paintPanorama(width, height, radiance) {
    const rgb = new Float32Array(3 * width * height);
    for (let i = 0; i < width * height; i++) {
        const turn = 2 * Math.PI * (((i % width) + 0.5) / width - 0.5);
        const tilt = (Math.PI * (Math.floor(i / width) + 0.5)) / height;
        radiance(new Vector3(Math.sin(tilt) * Math.sin(turn), Math.cos(tilt), -Math.sin(tilt) * Math.cos(turn)))
            .toArray(rgb, 3 * i);
    }
    return { width, height, rgb };
}

/**
 * Returns the mean radiance in the GGX lobe about a direction, for a viewer in that direction (Karis 2013).
 * @param {Panorama} panorama @param {Vector3} axis Never vertical. @param {number} alpha The roughness squared.
 */
function lobeRadiance(panorama, axis, alpha) {
    const [samples, goldenAngle] = [32, 2.399963];
    const across = axis.cross(Vector3.UpReadOnly).normalize();
    const [along, sum] = [axis.cross(across), new Vector3()];
    let total = 0;
    for (let i = 0; i < samples; i++) {
        const quantile = (i + 0.5) / samples / (1 + alpha * alpha); // The rest of the lobe is under the horizon.
        const cosine = (2 * (1 - quantile)) / (1 + (alpha * alpha - 1) * quantile) - 1;
        const [sine, way] = [Math.sqrt(1 - cosine * cosine), axis.scale(cosine)];
        across.scaleAndAddToRef(sine * Math.cos(goldenAngle * i), way);
        along.scaleAndAddToRef(sine * Math.sin(goldenAngle * i), way);
        radianceTowards(panorama, way).scaleAndAddToRef(cosine, sum);
        total += cosine;
    }
    return sum.scaleInPlace(1 / total);
}

/** @param {Panorama} panorama @param {number} width @param {number} height */
function resized(panorama, width, height) {
    return paintPanorama(width, height, (way) => radianceTowards(panorama, way));
}

/** Returns a room's sharp image and its bands. Each band is filtered from an image of half the last one's size, so that
 * a few samples cover its lobe. @param {Panorama} panorama */
function prefiltered(panorama) {
    let source = resized(panorama, ROOM_WIDTH, SHARP_ROWS);
    const parts = [source.rgb];
    for (let band = 1; band <= BANDS; band++) {
        const small = (source = resized(source, source.width / 2, source.height / 2));
        const blurred = paintPanorama(small.width, BAND_ROWS, (way) => lobeRadiance(small, way, (band / BANDS) ** 2));
        parts.push(resized(blurred, ROOM_WIDTH, BAND_ROWS).rgb);
    }
    return parts;
}

/** Returns the RGBA half floats of RGB images, one after another. @param {Float32Array[]} images */
function halfTexels(images) {
    const texels = new Uint16Array(images.reduce((sum, rgb) => sum + (4 * rgb.length) / 3, 0)).fill(ToHalfFloat(1));
    let i = 0;
    for (const rgb of images) for (const value of rgb) texels[i + Math.floor(i++ / 3)] = ToHalfFloat(value);
    return texels;
}

/** @param {number} size @param {number} least @param {number} most */
function powerOfTwo(size, least, most) {
    return Math.min(Math.max(2 ** Math.ceil(Math.log2(size)), least), most);
}

/** @param {string} folder @param {Room[]} listed @param {Scene} scene @returns {Promise<Textures>} */
export async function loadRooms(folder, listed, scene) {
    if (!listed.length) return {};
    const volumeOf = (/** @type {Room} */ { low, high }) => high.reduce((all, end, i) => all * (end - low[i]), 1);
    const rooms = [...listed].sort((a, b) => volumeOf(a) - volumeOf(b)); // Where boxes overlap, the smallest wins.
    const panoramas = await Promise.all(rooms.map((room) => loadPanorama(folder, room)));
    const roomImages = new RawTexture2DArray(halfTexels(panoramas.flatMap(prefiltered)), ROOM_WIDTH, ROOM_ROWS,
        rooms.length, Constants.TEXTUREFORMAT_RGBA, scene, false, false, Texture.BILINEAR_SAMPLINGMODE,
        Constants.TEXTURETYPE_HALF_FLOAT);
    roomImages.wrapU = Texture.WRAP_ADDRESSMODE;
    const boxes = rooms.flatMap(({ low, high, position }) => [...low, ...high, ...position]);
    return { roomImages, roomBoxes: vectorTable(boxes, 3, scene) };
}

/** @param {Panorama} panorama @param {number} side @param {Scene} scene */
function cubeOf(panorama, side, scene) {
    // Babylon mirrors a cube's Z in a right-handed scene, and glTF's X in a left-handed one.
    const mirror = scene.useRightHandedSystem ? new Vector3(1, 1, -1) : new Vector3(-1, 1, 1);
    const faces = Array.from({ length: 6 }, (_, face) => {
        const rgb = new Float32Array(3 * side * side);
        for (let i = 0; i < side * side; i++) {
            const [u, v] = [i % side, Math.floor(i / side)].map((place) => (2 * place + 1) / side - 1);
            const way = [[1, -v, -u], [-1, -v, u], [u, 1, v], [u, -1, -v], [u, -v, 1], [-u, -v, -1]][face];
            radianceTowards(panorama, Vector3.FromArray(way).multiplyInPlace(mirror)).toArray(rgb, 3 * i);
        }
        return halfTexels([rgb]);
    });
    const cube = new RawCubeTexture(scene, faces, side, Constants.TEXTUREFORMAT_RGBA, Constants.TEXTURETYPE_HALF_FLOAT,
        true);
    cube.gammaSpace = false;
    return cube;
}

/** @param {Panorama} sky @param {Scene} scene */
function createSkybox(sky, scene) {
    const material = new PBRMaterial('sky', scene);
    material.reflectionTexture = cubeOf(sky, powerOfTwo(sky.width / 4, 16, 512), scene);
    material.reflectionTexture.coordinatesMode = Texture.SKYBOX_MODE;
    Object.assign(material, { backFaceCulling: false, disableLighting: true, twoSidedLighting: true, microSurface: 1 });
    const box = CreateBox('sky', { size: 10000 }, scene);
    return Object.assign(box, { material, infiniteDistance: true, ignoreCameraMaxZ: true, isPickable: false });
}

/**
 * Gives a scene that has no environment the bake's sky, and returns its skybox. Rooms need an environment even where
 * there is no sky, since Babylon draws no reflections without one.
 * @param {string} folder @param {Manifest} manifest @param {Scene} scene
 */
export async function applySky(folder, { sky, reflections }, scene) {
    if (scene.environmentTexture || !(sky || reflections?.length)) return undefined;
    const panorama = sky ? await loadPanorama(folder, sky) : paintPanorama(2, 1, Vector3.Zero);
    const environment = cubeOf(panorama, powerOfTwo(panorama.width / 4, 16, 256), scene);
    if (sky) await new HDRFiltering(scene.getEngine(), { quality: 64 }).prefilter(environment);
    scene.environmentTexture = environment;
    return sky && createSkybox(panorama, scene);
}
