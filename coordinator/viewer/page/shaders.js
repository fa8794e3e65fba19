// The page's shaders. Tones are those of `lightfarm render`.
import { COLOURS, MODES, RAMP } from './modes.js';
import { PROBE_LIGHT, PROBE_VOLUME } from './probes.js';
import { TABLE_PLACE } from './tables.js';

// What a pixel of a readback says of its surface.
export const HIT = 1;
export const HIT_UNMAPPED = 2;
export const HIT_BY_PROBES = 4;
export const HIT_BACK = 8;

/** @param {string} hex As in CSS. */
function srgb(hex) {
    return `vec3(${[1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16))}) / 255.0`;
}

const COMMON = `#version 300 es
precision highp float;
precision highp int;
precision highp sampler2D;
precision highp usampler2D;

const float PI = 3.14159265;
${MODES.map(({ name }, index) => `const int ${name.toUpperCase()} = ${index};`).join('\n')}
${Object.entries(COLOURS).map(([name, hex]) => `const vec3 ${name} = ${srgb(hex)};`).join('\n')}
${TABLE_PLACE}

uniform mat3 axes; // right, up, forward
uniform vec2 slopes;
uniform float exposure;
uniform int mode;
uniform bool falseColours;

vec3 linear(vec3 srgb) {
    return mix(srgb / 12.92, pow((srgb + 0.055) / 1.055, vec3(2.4)), step(0.04045, srgb));
}

vec3 toned(vec3 nits) {
    const float knee = 0.45;
    vec3 colour = min(nits * exposure, 1e6);
    colour += 0.02 * max(max(colour.r, max(colour.g, colour.b)) - 1.0, 0.0);
    return min(colour, knee) + 1.0 - knee - (1.0 - knee) * (1.0 - knee) / (max(colour, knee) + 1.0 - 2.0 * knee);
}
`;

export const SCREEN_VERTEX = `${COMMON}
out vec3 direction;

void main() {
    vec2 place = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4.0 - 1.0;
    direction = axes * vec3(place * slopes, 1);
    gl_Position = vec4(place, 0, 1);
}`;

export const PRINT_FRAGMENT = `${COMMON}
uniform sampler2D image;
out vec4 pixel;

void main() {
    vec3 colour = texelFetch(image, ivec2(gl_FragCoord.xy), 0).rgb;
    pixel = vec4(mix(12.92 * colour, 1.055 * pow(colour, vec3(1.0 / 2.4)) - 0.055, step(0.0031308, colour)), 1);
}`;

export const SKY_FRAGMENT = `${COMMON}
uniform sampler2D image;
uniform vec3 radiance;
uniform float rotation;
in vec3 direction;
out vec4 pixel;

void main() {
    vec2 uv = vec2(0.5 + (atan(direction.z, direction.x) + rotation) / (2.0 * PI), acos(normalize(direction).y) / PI);
    pixel = vec4(falseColours ? vec3(0.003) : toned(radiance * textureLod(image, uv, 0.0).rgb), 1);
}`;

const PROJECTION = `${COMMON}
uniform vec3 eye;
uniform vec2 depths;
uniform vec3 window; // the centre of the part of the picture that is drawn, and how much it is enlarged

vec4 projected(vec3 seen) {
    float depth = (seen.z * (depths.y + depths.x) - 2.0 * depths.x * depths.y) / (depths.y - depths.x);
    return vec4((seen.xy / slopes - window.xy * seen.z) * window.z, depth, seen.z);
}`;

export const SURFACE_VERTEX = `${PROJECTION}
layout(location = 0) in vec3 vertexPosition;
layout(location = 1) in vec2 vertexPlace;
layout(location = 2) in vec2 vertexBaseUv;
layout(location = 3) in vec2 vertexEmissionUv;
layout(location = 4) in vec4 vertexColour;
layout(location = 5) in uint vertexSurface;
layout(location = 6) in mat3x4 instanceRows;
layout(location = 9) in uint instanceSurface;
out vec3 point, seen;
centroid out vec2 place; // never beyond the triangle, where another chart may lie
out vec2 baseUv, emissionUv;
out vec4 colour;
flat out uint surface;

void main() {
    point = vec4(vertexPosition, 1) * instanceRows;
    seen = (point - eye) * axes;
    place = vertexPlace, baseUv = vertexBaseUv, emissionUv = vertexEmissionUv;
    colour = vertexColour, surface = vertexSurface + instanceSurface;
    gl_Position = projected(seen);
}`;

const SURFACE = `${COMMON}${PROBE_VOLUME}
uniform usampler2D lightmap;
uniform sampler2D baseMap, emissionMap;
uniform vec4 base;
uniform vec3 emission;
uniform float cutoff, transmission;
uniform bool finished, mapped, byProbes, blend;
in vec3 point, seen;
centroid in vec2 place;
in vec2 baseUv, emissionUv;
in vec4 colour;
flat in uint surface;

uvec2 texelAt(vec2 at) {
    return texelFetch(lightmap, clamp(ivec2(floor(at)), ivec2(0), textureSize(lightmap, 0) - 1), 0).xy;
}

uint samplesOf(uvec2 texel) { return texel.y >> 12 & 255u; }
uint errorOf(uvec2 texel) { return texel.y >> 20 & 255u; }
uint stateOf(uvec2 texel) { return texel.y >> 28 & 3u; }
bool isLit(uvec2 texel) { return (texel.y >> 30 & 1u) != 0u; }
bool isOutdated(uvec2 texel) { return texel.y >> 31 != 0u; }

// Lux, and in w the share that has samples of this bake; negative where there is no light yet.
// Raw sums are neither dilated nor filled, so texels without light are left out, and buried or outdated ones nearly.
vec4 irradiance() {
    if (byProbes) return vec4(probeVolumeLux(point, axes * normalize(cross(dFdy(seen), dFdx(seen)))), 1);
    vec4 sum = vec4(0);
    float total = 0.0;
    for (int corner = 0; corner < 4; corner++) {
        vec2 centre = floor(place - 0.5) + vec2(corner & 1, corner >> 1) + 0.5, weights = 1.001 - abs(centre - place);
        uvec2 texel = texelAt(centre);
        float weight = weights.x * weights.y * float(isLit(texel));
        weight *= (stateOf(texel) == 3u && !finished ? 1e-3 : 1.0) * (isOutdated(texel) ? 1e-6 : 1.0);
        vec3 lux = vec3(uvec3(texel.x, texel.x >> 12, texel.y) & 4095u) * exp2(float(texel.x >> 24) - 139.0);
        sum += weight * vec4(lux, !isOutdated(texel) && (samplesOf(texel) > 0u || stateOf(texel) == 0u));
        total += weight;
    }
    return total > 0.0 ? sum / total : vec4(0, 0, 0, -1);
}

vec4 baseColour() {
    vec4 surfaceColour = base * colour * texture(baseMap, baseUv);
    if (cutoff > 0.0 && surfaceColour.a < cutoff) discard;
    if (falseColours && blend && surfaceColour.a < 0.5) discard;
    return surfaceColour;
}

vec3 nits(vec3 lux, vec3 albedo) {
    vec3 white = lux * (1.0 - transmission) / PI;
    return mode == LIT ? white * albedo + emission * texture(emissionMap, emissionUv).rgb : white;
}
`;

export const SURFACE_FRAGMENT = `${SURFACE}
uniform vec2 scaleEnds; // log2 of the values at the ends of the legend's bar
uniform bool doubleSided;
uniform bool filtering; // A see-through surface is drawn twice: to filter what is behind it, and to add its own.
out vec4 pixel;

// It blends in sRGB, as the legend's bar does.
vec3 ramp(float log2Value) {
    const vec3 stops[${RAMP.length}] = vec3[](${RAMP.map(srgb)});
    float at = clamp((log2Value - scaleEnds.x) / (scaleEnds.y - scaleEnds.x), 0.0, 0.9999) * ${RAMP.length - 1}.0;
    return mix(stops[int(at)], stops[int(at) + 1], fract(at));
}

vec3 falseColour(uvec2 texel) {
    if (mode == BACKS) return gl_FrontFacing ? FRONT : doubleSided ? SHARED_BACK : HIDDEN_BACK;
    if (!mapped) return NO_LIGHTMAP;
    if (samplesOf(texel) == 0u || isOutdated(texel)) return NO_SAMPLES;
    return ramp(mode == ERROR ? -float(errorOf(texel)) / 8.0 : float(samplesOf(texel) - 1u) / 8.0);
}

// Fades to its mean where texels are smaller than pixels.
float chequer() {
    vec2 cell = floor(place), span = fwidth(place);
    return mix(mod(cell.x + cell.y, 2.0) < 1.0 ? 1.0 : 0.55, 0.775, smoothstep(0.4, 1.0, max(span.x, span.y)));
}

void main() {
    float facing = abs(dot(normalize(cross(dFdx(seen), dFdy(seen))), normalize(seen)));
    float pattern = mode == TEXELS && mapped ? chequer() : 1.0;
    vec4 surfaceColour = baseColour();
    if (falseColours) { // A scale gets little shading, so that its colours can be read.
        pixel = vec4(linear(falseColour(texelAt(place))) * mix(mode == BACKS ? 0.35 : 0.75, 1.0, facing), 1);
        return;
    }
    vec4 light = irradiance();
    vec3 clay = linear(CLAY) * mix(0.5, 1.0, facing) * PI / exposure; // stands for light that is still to come
    vec3 lux = mix(clay, light.rgb, light.w < 0.0 ? 0.0 : mix(0.7, 1.0, light.w));
    vec3 shown = toned(nits(lux, surfaceColour.rgb) * pattern);
    float presence = blend ? surfaceColour.a : 1.0;
    pixel = vec4(filtering ? 1.0 - presence + presence * surfaceColour.rgb * transmission : presence * shown, 1);
}`;

export const READBACK_FRAGMENT = `${SURFACE}
layout(location = 0) out uvec4 light;
layout(location = 1) out uvec4 facts;

void main() {
    vec3 albedo = baseColour().rgb;
    vec4 lux = irradiance();
    int hit = ${HIT} | (mapped ? 0 : ${HIT_UNMAPPED}) | (byProbes ? ${HIT_BY_PROBES} : 0)
            | (gl_FrontFacing ? 0 : ${HIT_BACK});
    light = floatBitsToUint(vec4(lux.rgb, lux.w < 0.0 ? 0.0 : dot(nits(lux.rgb, albedo), vec3(1.0 / 3.0))));
    facts = uvec4(floatBitsToUint(seen.z), surface, texelAt(place).y, hit);
}`;

// Stripes leave the object's own light visible between them.
export const SELECTION_FRAGMENT = `${COMMON}
uniform usampler2D selection; // 1 for each surface that is selected
uniform float pixelRatio;
flat in uint surface;
out vec4 pixel;

void main() {
    if (texelFetch(selection, placeOf(surface), 0).x == 0u) discard;
    float across = mod((gl_FragCoord.x + gl_FragCoord.y) / pixelRatio, 10.0);
    if (across >= 3.0) discard;
    pixel = vec4(across < 2.0 ? linear(SELECTED) : vec3(0), 1);
}`;

// Each probe is a square that faces the camera, shaded as a ball.
export const PROBE_VERTEX = `${PROJECTION}
uniform sampler2D probePlaces;
uniform float radius;
out vec2 offset;
flat out uint probe;
flat out float valid;

void main() {
    probe = uint(gl_InstanceID);
    vec4 place = texelFetch(probePlaces, placeOf(probe), 0);
    vec3 centre = (place.xyz - eye) * axes;
    float height = centre.z * slopes.y; // of half the picture, at that depth
    float size = min(max(radius, 0.006 * height), 0.08 * height);
    valid = place.w;
    offset = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0 - 1.0;
    gl_Position = projected(centre - size * normalize(centre) + vec3(size * offset, 0));
}`;

export const PROBE_FRAGMENT = `${COMMON}${PROBE_LIGHT}
uniform bool hasLight;
in vec2 offset;
flat in uint probe;
flat in float valid;
out vec4 pixel;

void main() {
    float rim = length(offset), edge = fwidth(rim);
    if (rim > 1.0) discard;
    vec3 normal = vec3(offset, -sqrt(1.0 - rim * rim));
    vec3 colour = valid > 0.0 && hasLight ? toned(max(probeLux(probe, axes * normal), 0.0) / PI)
                                          : linear(valid > 0.0 ? CLAY : BURIED_PROBE) * mix(0.5, 1.0, -normal.z);
    pixel = vec4(rim > 1.0 - min(edge, 0.25) ? vec3(0.01) : colour, 1);
}`;
