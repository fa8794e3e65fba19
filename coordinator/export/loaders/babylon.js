// Loads a Lightfarm export into Babylon.js (WebGL 2), in a scene of either handedness:
//
//     const level = await loadLightmapped('level/', scene);
//     level.lightByProbes(player);
import {
    AbstractMesh, Constants, CreateBox, DirectionalLight, HDRFiltering, InstancedMesh, LoadAssetContainerAsync,
    MaterialPluginBase, Matrix, PBRMaterial, RawCubeTexture, RawTexture, RawTexture2DArray, ShadowGenerator,
    ShadowLight, Texture, ToHalfFloat, Vector3,
} from '@babylonjs/core';
import '@babylonjs/loaders/glTF/index.js';

/**
 * @import { AbstractEngine, BaseTexture, Light, Node, Scene, SubMesh, UniformBuffer } from '@babylonjs/core'
 * @typedef {{node: number, primitive: number, lightmap: number, scale: number[], offset: number[]}} Instance
 * @typedef {{file: string, width: number, height: number}} ImageFile
 * @typedef {ImageFile & {directional?: string[], shadowmask?: string}} Page
 * @typedef {ImageFile & {position: number[], low: number[], high: number[]}} Room
 * @typedef {{scene: string, exposure: number, lightmaps: Page[], instances: Instance[], probes?: string,
 *            probe_volume?: {file: string, low: number[], side: number}, sky?: ImageFile, reflections?: Room[],
 *            lights: {node: number, baked: boolean, channel?: number}[], filter: string}} Manifest
 * @typedef {{positions: number[], valid: boolean[], sh: number[]}} Probes
 * @typedef {{width: number, height: number, rgb: Float32Array}} Panorama An equirectangular image, top row first.
 * @typedef {Partial<Record<(typeof SAMPLERS)[number], BaseTexture>>} Textures
 * @typedef {object} Level What all materials of one export share.
 * @property {AbstractMesh} root Its space is glTF's.
 * @property {Matrix} fromWorld The inverse of the root's world matrix.
 * @property {Map<Light, number>} roles A shadowmask channel, or BAKED, for each lamp that the bake knows.
 * @property {Probes} [probes]
 * @property {Manifest['probe_volume']} volume
 * @property {boolean} bicubic
 */

const SAMPLERS = /** @type {const} */ (
    ['bakedMask', 'bakedDirection', 'probeCells', 'probeTerms', 'roomBoxes', 'roomImages']);
const [LIVE, BAKED] = [-1, 4]; // the roles of lamps that have no shadowmask channel
const MAX_LAMPS = 8; // for one mesh; each takes a uniform buffer, of which WebGL promises 12
const TABLE_WIDTH = 2048; // of the textures that hold arrays
// A room's image is a sharp panorama, and under it flatter bands with the same view for a roughness that rises to 1.
const [ROOM_WIDTH, SHARP_ROWS, BAND_ROWS, BANDS] = [256, 128, 32, 4];
const ROOM_ROWS = SHARP_ROWS + BANDS * BAND_ROWS;

const COMMON_GLSL = `
centroid varying vec3 vInsidePosition;
uniform mat4 levelFromWorld;
uniform float lampRoles[${2 * MAX_LAMPS}];
vec3 levelPosition() { return (levelFromWorld * vec4(vInsidePosition, 1.0)).xyz; }
vec3 levelDirection(vec3 direction) { return normalize(mat3(levelFromWorld) * direction); }
ivec2 tablePlace(uint i) { return ivec2(i % ${TABLE_WIDTH}u, i / ${TABLE_WIDTH}u); }
#ifdef HAS_bakedMask
uniform sampler2D bakedMask;
#endif
#ifdef HAS_bakedDirection
uniform sampler2D bakedDirection;
#endif`;

// Both kinds of probes give irradiance over pi, from radiance in spherical harmonics (Ramamoorthi and Hanrahan 2001).
// The volume is an octree. A cell has 25 words: its first child, its eight probes, and a byte for each of 4 x 4 x 4
// voxels, with a bit for each corner that the voxel sees.
const PROBES_GLSL = `
vec3 harmonicsLight(vec3 sh[9], vec3 n) {
    return max(0.282095 * sh[0] + 0.325735 * (sh[1] * n.y + sh[2] * n.z + sh[3] * n.x)
        + 0.273137 * (sh[4] * n.x * n.y + sh[5] * n.y * n.z + sh[7] * n.x * n.z)
        + 0.078848 * sh[6] * (3.0 * n.z * n.z - 1.0) + 0.136569 * sh[8] * (n.x * n.x - n.y * n.y), 0.0);
}
#ifdef HAS_probeCells
uniform highp usampler2D probeCells;
uniform highp sampler2D probeTerms;
uniform vec4 volumeCube;
uint cellWord(uint cell, uint word) { return texelFetch(probeCells, tablePlace(25u * cell + word), 0).r; }
vec3 probeLight(vec3 normal) {
    vec3 at = clamp((levelPosition() - volumeCube.xyz) / volumeCube.w, 0.0, 0.9999999);
    uint cell = 0u;
    for (uint child = cellWord(0u, 0u); child != 0u; child = cellWord(cell, 0u)) {
        vec3 upper = step(0.5, at);
        cell = child + uint(dot(upper, vec3(1, 2, 4)));
        at = 2.0 * at - upper;
    }
    uvec3 voxel = uvec3(4.0 * at);
    uint seen = cellWord(cell, 9u + 4u * voxel.z + voxel.y) >> 8u * voxel.x;
    vec3 sh[9];
    vec4 sum = vec4(0);
    for (uint i = 0u; i < 8u; i++) {
        if ((seen >> i & 1u) == 0u) continue;
        vec3 weights = mix(1.0 - at, at, vec3(uvec3(i, i >> 1, i >> 2) & 1u));
        uint first = 9u * cellWord(cell, 1u + i);
        for (uint term = 0u; term < 9u; term++) sh[term] = texelFetch(probeTerms, tablePlace(first + term), 0).rgb;
        sum += (weights.x * weights.y * weights.z + 1e-4) * vec4(harmonicsLight(sh, normal), 1.0);
    }
    return sum.rgb / max(sum.w, 1e-9);
}
#else
uniform vec3 blendedProbe[9];
vec3 probeLight(vec3 normal) { return harmonicsLight(blendedProbe, normal); }
#endif`;

// Each pixel finds its own room, so one mesh may span several. It looks a little in front of its surface, so that the
// two sides of a wall differ. roomBoxes has a row for each room: its low corner, high corner and point of view.
const ROOMS_GLSL = `
#if defined(REFLECTION) && defined(HAS_roomImages)
uniform highp sampler2D roomBoxes;
uniform highp sampler2DArray roomImages;
int room = -1;
vec3 reflectedRay;
vec3 roomPoint(int index, int column) { return texelFetch(roomBoxes, ivec2(column, index), 0).xyz; }
void findRoom(vec3 normal) {
    vec3 at = levelPosition() + 0.05 * levelDirection(normal);
    for (int i = 0; i < textureSize(roomBoxes, 0).y && room < 0; i++)
        if (all(lessThan(roomPoint(i, 0) - 0.02, at)) && all(lessThan(at, roomPoint(i, 1) + 0.02))) room = i;
}
vec3 noteReflection(vec4 position, vec3 normal) {
    reflectedRay = levelDirection(reflect(position.xyz - vEyePosition.xyz, normal));
    return computeReflectionCoords(position, normal);
}
vec3 bandRadiance(vec2 uv, float band) {
    float rows = band > 0.0 ? ${BAND_ROWS}.0 : ${SHARP_ROWS}.0, bottom = ${SHARP_ROWS}.0 + band * ${BAND_ROWS}.0;
    float row = bottom - clamp((1.0 - uv.y) * rows, 0.5, rows - 0.5);
    return textureLod(roomImages, vec3(uv.x, row / ${ROOM_ROWS}.0, room), 0.0).rgb;
}
vec3 roomRadiance(float alphaG) {
    vec3 at = levelPosition(), walls = mix(roomPoint(room, 0), roomPoint(room, 1), step(0.0, reflectedRay));
    vec3 exits = abs(walls - at) / max(abs(reflectedRay), 1e-6);
    vec3 seen = normalize(at + min(exits.x, min(exits.y, exits.z)) * reflectedRay - roomPoint(room, 2));
    vec2 uv = vec2(0.5 + atan(seen.x, -seen.z) / (2.0 * PI), acos(clamp(seen.y, -1.0, 1.0)) / PI);
    float band = min(sqrt(alphaG), 0.999) * ${BANDS}.0;
    return mix(bandRadiance(uv, floor(band)), bandRadiance(uv, floor(band) + 1.0), fract(band));
}
#else
#define noteReflection computeReflectionCoords
#endif`;

// Four bilinear lookups add up to a cubic B-spline (Sigg and Hadwiger 2005).
const PAGE_GLSL = `
vec4 pageTexel(sampler2D page, vec2 uv) {
#ifdef BICUBIC_PAGES
    vec2 size = vec2(textureSize(page, 0)), after = fract(uv * size - 0.5);
    vec4 gap = vec4(after, 1.0 - after), near = 1.0 - gap, far = 2.0 - gap;
    vec4 outer = near * near * near / 6.0, weight = far * far * far / 6.0 - 3.0 * outer;
    vec4 at = uv.xyxy + vec4(-1, -1, 1, 1) * (gap + outer / weight) / size.xyxy;
    return weight.y * (weight.x * texture(page, at.xy) + weight.z * texture(page, at.zy))
        + weight.w * (weight.x * texture(page, at.xw) + weight.z * texture(page, at.zw));
#else
    return texture(page, uv);
#endif
}`;

const BEFORE_LIGHTS_GLSL = `
float lampRole;
vec4 lampMask = vec4(1);
#if defined(LIGHTMAP) && defined(HAS_bakedMask)
lampMask = pageTexel(bakedMask, vLightmapUV);
#endif
#if defined(REFLECTION) && defined(HAS_roomImages)
findRoom(geometricNormalW);
#endif`;

const EACH_LAMP_GLSL = `
#if defined(LIGHTMAP) || defined(PROBE_LIT)
if (lampRole == ${BAKED}.0) info.diffuse = vec3(0);
else if (lampRole != ${LIVE}.0) shadow = min(shadow, lampMask[int(lampRole)]);
#endif
$0`;

// The directional layer holds the mean direction d of the light, and a normal n is lit in proportion to 1 + d.n.
const DIFFUSE_GLSL = `
#ifdef LIGHTMAP
#if defined(BUMP) && defined(HAS_bakedDirection)
vec3 towardsLight = 2.0 * pageTexel(bakedDirection, vLightmapUV).xyz - 1.0;
lightmapColor.rgb *= max(1.0 + dot(towardsLight, levelDirection(normalW)), 0.0)
    / max(1.0 + dot(towardsLight, levelDirection(geometricNormalW)), 0.5);
#endif
finalDiffuse += lightmapColor.rgb * surfaceAlbedo;
lightmapColor *= 0.0;
#elif defined(PROBE_LIT)
finalDiffuse += probeLight(levelDirection(normalW)) * surfaceAlbedo * aoOut.ambientOcclusionColor;
#endif
#if defined(REFLECTION) && (defined(LIGHTMAP) || defined(PROBE_LIT))
finalIrradiance *= 0.0;
#endif`;

// Under multisampling a pixel's centre may lie outside its triangle, and so outside its chart or behind a wall.
// Centroid interpolation keeps it inside.
const CENTROID_UV = { '!varying vec2 vLightmapUV;': 'centroid $0' };

// A key that starts with ! is a regular expression over Babylon's own shader.
const SHADER_CHANGES = {
    vertex: {
        ...CENTROID_UV,
        CUSTOM_VERTEX_DEFINITIONS: 'centroid varying vec3 vInsidePosition;',
        CUSTOM_VERTEX_MAIN_END: 'vInsidePosition = worldPos.xyz;',
    },
    fragment: {
        ...CENTROID_UV,
        '!=computeReflectionCoords\\(': '=noteReflection(',
        '!environmentRadiance\\.rgb\\*=vReflectionInfos\\.x;': `$0
            #ifdef HAS_roomImages
            if (room >= 0) environmentRadiance.rgb = roomRadiance(alphaG);
            #endif`,
        '!vec4 diffuse(\\d+)=light\\d+\\.vLightDiffuse;': '$0 lampRole = lampRoles[$1];',
        '!TEXRD\\(lightmapSampler,': 'pageTexel(lightmapSampler,',
        '!aggShadow\\+=shadow;': EACH_LAMP_GLSL,
        CUSTOM_FRAGMENT_DEFINITIONS: COMMON_GLSL + PAGE_GLSL + PROBES_GLSL + ROOMS_GLSL,
        CUSTOM_FRAGMENT_BEFORE_LIGHTS: BEFORE_LIGHTS_GLSL,
        CUSTOM_FRAGMENT_BEFORE_FINALCOLORCOMPOSITION: DIFFUSE_GLSL,
    },
};

/** Makes the lightmap or the probes a material's diffuse light. The environment and baked lamps then give reflections
 * only, and the shadowmask dims mixed lamps. */
class BakedLight extends MaterialPluginBase {
    /** @param {PBRMaterial} material @param {Level} level @param {Textures} textures */
    constructor(material, level, textures) {
        const defines = Object.fromEntries(SAMPLERS.map((name) => [`HAS_${name}`, name in textures]));
        const probeLit = Boolean(level.probes) && !material.lightmapTexture;
        super(material, 'BakedLight', 200, { ...defines, PROBE_LIT: probeLit, BICUBIC_PAGES: level.bicubic });
        this.level = level;
        this.textures = textures;
        this.probeLit = probeLit;
        this.doNotSerialize = this.registerForExtraEvents = true;
        this._enable(true);
    }

    getClassName() {
        return 'BakedLight';
    }

    /** @param {string} stage */
    getCustomCode(stage) {
        return stage === 'vertex' ? SHADER_CHANGES.vertex : SHADER_CHANGES.fragment;
    }

    getUniforms() {
        return { externalUniforms: ['levelFromWorld', 'lampRoles', 'volumeCube', 'blendedProbe'] };
    }

    /** @param {string[]} samplers */
    getSamplers(samplers) {
        samplers.push(...SAMPLERS);
    }

    /** @param {UniformBuffer} _buffer @param {Scene} _scene @param {AbstractEngine} _engine @param {SubMesh} subMesh */
    hardBindForSubMesh(_buffer, _scene, _engine, subMesh) {
        const [{ effect }, mesh, { fromWorld, roles, probes, volume }] = [subMesh, subMesh.getMesh(), this.level];
        if (!effect) return;
        effect.setMatrix('levelFromWorld', fromWorld);
        const lamps = mesh.lightSources.slice(0, 2 * MAX_LAMPS);
        if (lamps.length) effect.setFloatArray('lampRoles', lamps.map((lamp) => roles.get(lamp) ?? LIVE));
        for (const [name, texture] of Object.entries(this.textures)) effect.setTexture(name, texture);
        if (!this.probeLit || !probes) return;
        if (volume) return void effect.setArray4('volumeCube', [...volume.low, volume.side]);
        const centre = Vector3.TransformCoordinates(mesh.getBoundingInfo().boundingBox.centerWorld, fromWorld);
        effect.setArray3('blendedProbe', blendProbes(probes, centre));
    }
}

/**
 * Returns the harmonics of the eight valid probes nearest to a point, with weights that fall to nothing at the ninth.
 * @param {Probes} probes @param {Vector3} point
 */
function blendProbes({ positions, valid, sh }, point) {
    const place = new Vector3();
    const nearest = [{ index: 0, weight: 0 }];
    for (let index = 0; index < valid.length; index++) {
        const weight = 1 / (Vector3.DistanceSquared(place.fromArray(positions, 3 * index), point) + 1e-12);
        if (!valid[index] || (nearest.length > 8 && weight <= nearest[8].weight)) continue;
        nearest.splice(nearest.findIndex((other) => other.weight < weight), 0, { index, weight });
        nearest.splice(9);
    }
    const least = 0.999 * nearest[nearest.length - 1].weight;
    const total = nearest.reduce((sum, { weight }) => sum + weight - least, 0) || 1;
    return Array.from({ length: 27 }, (_, i) =>
        nearest.reduce((sum, { index, weight }) => sum + (sh[27 * index + i] * (weight - least)) / total, 0));
}

/** @param {string} url */
async function download(url) {
    const response = await fetch(url);
    if (response.ok) return response;
    throw new Error(`${url}: HTTP status ${response.status}`);
}

/** Returns the RGB9E5 texels that end a KTX 2 file. @param {string} folder @param {ImageFile} image */
async function loadTexels(folder, { file, width, height }) {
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
async function loadPage(folder, page, scene) {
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
function rectangleOf(page, { scale, offset }) {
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
function vectorTable(values, width, scene) {
    const rows = Math.ceil(values.length / 3 / width);
    const texels = new Float32Array(3 * width * rows);
    texels.set(values);
    return RawTexture.CreateRGBTexture(texels, width, rows, scene, false, false, Texture.NEAREST_SAMPLINGMODE,
        Constants.TEXTURETYPE_FLOAT);
}

/** @param {string} url @param {Probes} probes @param {Scene} scene @returns {Promise<Textures>} */
async function loadVolume(url, probes, scene) {
    const words = new Uint32Array(await (await download(url)).arrayBuffer());
    const rows = Math.ceil(words.length / TABLE_WIDTH);
    const texels = new Uint32Array(TABLE_WIDTH * rows);
    texels.set(words);
    const probeCells = new RawTexture(texels, TABLE_WIDTH, rows, Constants.TEXTUREFORMAT_RED_INTEGER, scene, false,
        false, Texture.NEAREST_SAMPLINGMODE, Constants.TEXTURETYPE_UNSIGNED_INTEGER);
    return { probeCells, probeTerms: vectorTable(probes.sh, TABLE_WIDTH, scene) };
}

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
async function loadRooms(folder, listed, scene) {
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
async function applySky(folder, { sky, reflections }, scene) {
    if (scene.environmentTexture || !(sky || reflections?.length)) return undefined;
    const panorama = sky ? await loadPanorama(folder, sky) : paintPanorama(2, 1, Vector3.Zero);
    const environment = cubeOf(panorama, powerOfTwo(panorama.width / 4, 16, 256), scene);
    if (sky) await new HDRFiltering(scene.getEngine(), { quality: 64 }).prefilter(environment);
    scene.environmentTexture = environment;
    return sky && createSkybox(panorama, scene);
}

/** Babylon gives a mesh its first few lamps, wherever they are. This takes away those that are out of range.
 * @param {AbstractMesh} mesh @param {Level} level */
function chooseLamps(mesh, { roles }) {
    const { minimumWorld, maximumWorld } = mesh.getBoundingInfo().boundingBox;
    for (const lamp of roles.keys()) {
        if (lamp.range === Number.MAX_VALUE || !lamp.parent) continue;
        const place = lamp.parent.computeWorldMatrix().getTranslation();
        const reaches = Vector3.Distance(Vector3.Clamp(place, minimumWorld, maximumWorld), place) < lamp.range;
        const index = lamp.excludedMeshes.indexOf(mesh);
        if (reaches && index >= 0) lamp.excludedMeshes.splice(index, 1);
        if (!reaches && index < 0) lamp.excludedMeshes.push(mesh);
    }
}

/**
 * Gives a mixed lamp a shadow map of the lightmapped meshes, for the objects that have no shadowmask. It is drawn
 * once, and again if the level moves.
 * @param {ShadowLight} lamp @param {AbstractMesh[]} casters @param {AbstractMesh} root
 */
function addShadowMap(lamp, casters, root) {
    const { min, max } = root.getHierarchyBoundingVectors();
    const place = (lamp.parent ?? root).computeWorldMatrix().getTranslation();
    const reach = Vector3.Distance(place, min) + 2 * Vector3.Distance(min, max);
    if (lamp instanceof DirectionalLight) lamp.autoCalcShadowZBounds = true;
    else [lamp.shadowMinZ, lamp.shadowMaxZ] = [0.05, Math.min(lamp.range, reach)];
    const generator = new ShadowGenerator(lamp instanceof DirectionalLight ? 2048 : 512, lamp);
    generator.bias = 0.001;
    // In the bake the back of a face blocks light too.
    generator.onBeforeShadowMapRenderObservable.add(() => lamp.getEngine().setState(false));
    const map = generator.getShadowMap();
    if (!map) return;
    map.renderList = casters.filter((mesh) => mesh.lightSources.includes(lamp));
    map.refreshRate = 0;
    root.onAfterWorldMatrixUpdateObservable.add(() => map.resetRefreshCounter());
}

/** @param {PBRMaterial} original @param {Texture | null} lightmap @param {Level} level @param {Textures} textures */
function litCopy(original, lightmap, level, textures) {
    const material = original.clone(original.name);
    material.lightmapTexture = lightmap;
    material.maxSimultaneousLights = MAX_LAMPS;
    material.brdf.mixIblRadianceWithIrradiance = !textures.roomImages; // It would mix the sky into rooms.
    new BakedLight(material, level, textures);
    return material;
}

/** @param {AbstractMesh} mesh */
function litMaterialOf({ material }) {
    return material instanceof PBRMaterial && !material.unlit ? material : undefined;
}

/**
 * Returns a function that lights a mesh which has no lightmap, wherever it moves.
 * @param {Level} level @param {Textures} textures @param {AbstractMesh[]} casters
 */
function probeLighting(level, textures, casters) {
    /** @type {WeakMap<PBRMaterial, PBRMaterial>} */
    const copies = new WeakMap();
    return (/** @type {AbstractMesh} */ given) => {
        const mesh = given instanceof InstancedMesh ? given.sourceMesh : given;
        const original = litMaterialOf(mesh);
        if (!original) return;
        const material = copies.get(original) ?? litCopy(original, null, level, textures);
        copies.set(original, material).set(material, material);
        Object.assign(mesh, { material, receiveShadows: true });
        for (const [lamp, role] of level.roles)
            if (role !== BAKED && lamp instanceof ShadowLight && !lamp.getShadowGenerator())
                addShadowMap(lamp, casters, level.root);
        if (mesh.hasInstances) return; // They share their lamps.
        mesh.onAfterWorldMatrixUpdateObservable.add(() => chooseLamps(mesh, level));
        mesh.computeWorldMatrix(true);
    };
}

/** Adds the export's glTF to the scene, and returns its nodes by their indices too. @param {string} url
 * @param {Scene} scene */
async function loadScene(url, scene) {
    /** @type {{_primitiveBabylonMeshes?: AbstractMesh[], _babylonTransformNode?: Node}[]} */
    let nodes = [];
    const gltf = {
        createInstances: false, // Instances would share one material, and so one rectangle.
        onParsed: (/** @type {{json: {nodes?: typeof nodes}}} */ { json }) => void (nodes = json.nodes ?? []),
    };
    const assets = await LoadAssetContainerAsync(url, scene, { pluginOptions: { gltf } });
    assets.addAllToScene();
    return { assets, nodes };
}

/** @param {Awaited<ReturnType<typeof loadScene>>} loaded @param {Manifest} manifest @param {Probes} [probes]
 * @returns {Level} */
function levelOf({ assets, nodes }, manifest, probes) {
    const roleOfNode = new Map(manifest.lights.map(({ node, channel }) =>
        [nodes[node]._babylonTransformNode, channel ?? BAKED]));
    const roles = new Map();
    for (const lamp of assets.lights)
        if (lamp.parent && roleOfNode.has(lamp.parent)) roles.set(lamp, roleOfNode.get(lamp.parent));
    const [root] = assets.meshes;
    /** @type {Level} */
    const level = { root, fromWorld: Matrix.Invert(root.computeWorldMatrix(true)), roles, probes,
        volume: manifest.probe_volume, bicubic: manifest.filter === 'bicubic' };
    root.onAfterWorldMatrixUpdateObservable.add(() => root.getWorldMatrix().invertToRef(level.fromWorld));
    return level;
}

/** @param {string} folder The export's URL, ending in a slash. @param {Scene} scene */
export async function loadLightmapped(folder, scene) {
    /** @type {Manifest} */
    const manifest = await (await download(`${folder}lightmaps.json`)).json();
    /** @type {Probes | undefined} */
    const probes = manifest.probes && (await (await download(folder + manifest.probes)).json());
    const [{ assets, nodes }, pages, volume, rooms, skybox] = await Promise.all([
        loadScene(folder + manifest.scene, scene),
        Promise.all(manifest.lightmaps.map((page) => loadPage(folder, page, scene))),
        probes && manifest.probe_volume && loadVolume(folder + manifest.probe_volume.file, probes, scene),
        loadRooms(folder, manifest.reflections ?? [], scene),
        applySky(folder, manifest, scene),
    ]);
    const level = levelOf({ assets, nodes }, manifest, probes);
    const lightmapped = manifest.instances.flatMap((instance) => {
        const mesh = nodes[instance.node]._primitiveBabylonMeshes?.[instance.primitive];
        const [material, { light, layers }] = [mesh && litMaterialOf(mesh), pages[instance.lightmap]];
        if (!mesh || !material) return [];
        mesh.material = litCopy(material, rectangleOf(light, instance), level, { ...layers, ...rooms });
        mesh.computeWorldMatrix(true);
        chooseLamps(mesh, level);
        return [mesh];
    });
    const lightMesh = probeLighting(level, { ...volume, ...rooms }, lightmapped);
    assets.meshes.filter((mesh) => !litMaterialOf(mesh)?.lightmapTexture).forEach(lightMesh);

    /** Lights a node and all under it by the probes, wherever it moves. @param {Node} node */
    function lightByProbes(node) {
        if (!probes) throw new Error('This bake has no probes: add `probes: auto` to its job.');
        if (node instanceof AbstractMesh) lightMesh(node);
        node.getChildMeshes().forEach(lightMesh);
    }
    return { assets, manifest, skybox, lightByProbes };
}
