// Patches Babylon's PBR shader, so that a material is lit by its lightmap or the probes and reflects its room.
import { MaterialPluginBase, Vector3 } from '@babylonjs/core';

/**
 * @import { AbstractEngine, BaseTexture, PBRMaterial, Scene, SubMesh, UniformBuffer } from '@babylonjs/core'
 * @import { Level, Probes } from './babylon.js'
 * @typedef {Partial<Record<(typeof SAMPLERS)[number], BaseTexture>>} Textures
 */

const SAMPLERS = /** @type {const} */ (
    ['bakedMask', 'bakedDirection', 'probeCells', 'probeTerms', 'roomBoxes', 'roomImages']);
export const [LIVE, BAKED] = [-1, 4]; // the roles of lamps that have no shadowmask channel
export const MAX_LAMPS = 8; // for one mesh; each takes a uniform buffer, of which WebGL promises 12
export const TABLE_WIDTH = 2048; // of the textures that hold arrays
// A room's image is a sharp panorama, and under it flatter bands with the same view for a roughness that rises to 1.
export const [ROOM_WIDTH, SHARP_ROWS, BAND_ROWS, BANDS] = [256, 128, 32, 4];
export const ROOM_ROWS = SHARP_ROWS + BANDS * BAND_ROWS;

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
export class BakedLight extends MaterialPluginBase {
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
