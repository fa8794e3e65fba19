// Tones and false colours are those of `lightfarm render`.
import { PROBE_VOLUME } from './probes.js';

export const MODES = ['lit', 'lighting', 'texels', 'error', 'samples'];

const COMMON = `#version 300 es
precision highp float;
precision highp int;
precision highp sampler2D;
precision highp usampler2D;

const float PI = 3.14159265;
${MODES.map((name, index) => `const int ${name.toUpperCase()} = ${index};`).join('\n')}

uniform mat3 axes; // right, up, forward
uniform vec2 slopes;
uniform float exposure;
uniform int mode;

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
    pixel = vec4(mode < ERROR ? toned(radiance * textureLod(image, uv, 0.0).rgb) : vec3(0.01), 1);
}`;

export const SURFACE_VERTEX = `${COMMON}
uniform vec3 eye;
uniform vec2 depths;
uniform vec3 window; // the centre of the part of the picture that is drawn, and how much it is enlarged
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
    float depth = (seen.z * (depths.y + depths.x) - 2.0 * depths.x * depths.y) / (depths.y - depths.x);
    gl_Position = vec4((seen.xy / slopes - window.xy * seen.z) * window.z, depth, seen.z);
}`;

const SURFACE = `${COMMON}${PROBE_VOLUME}
uniform usampler2D lightmap;
uniform sampler2D baseMap, emissionMap;
uniform vec4 base;
uniform vec3 emission;
uniform float cutoff, transmission;
uniform bool finished, byProbes;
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

// Lux, and in w the share that has samples; negative where there is no light yet.
// Raw sums are neither dilated nor filled, so texels without light are left out, and buried ones nearly.
vec4 irradiance() {
    if (byProbes) return vec4(probeVolumeLux(point, axes * normalize(cross(dFdy(seen), dFdx(seen)))), 1);
    vec4 sum = vec4(0);
    float total = 0.0;
    for (int corner = 0; corner < 4; corner++) {
        vec2 centre = floor(place - 0.5) + vec2(corner & 1, corner >> 1) + 0.5, weights = 1.001 - abs(centre - place);
        uvec2 texel = texelAt(centre);
        float weight = weights.x * weights.y * float(texel.y >> 30) * (stateOf(texel) == 3u && !finished ? 1e-3 : 1.0);
        vec3 lux = vec3(uvec3(texel.x, texel.x >> 12, texel.y) & 4095u) * exp2(float(texel.x >> 24) - 139.0);
        sum += weight * vec4(lux, samplesOf(texel) > 0u || stateOf(texel) == 0u);
        total += weight;
    }
    return total > 0.0 ? sum / total : vec4(0, 0, 0, -1);
}

vec4 baseColour() {
    vec4 surfaceColour = base * colour * texture(baseMap, baseUv);
    if (cutoff > 0.0 && surfaceColour.a < cutoff) discard;
    return surfaceColour;
}

vec3 nits(vec3 lux, vec3 albedo) {
    vec3 white = lux * (1.0 - transmission) / PI;
    return mode == LIT ? white * albedo + emission * texture(emissionMap, emissionUv).rgb : white;
}
`;

export const SURFACE_FRAGMENT = `${SURFACE}
uniform float samplesGoal;
uniform bool blend, filtering; // A see-through surface is drawn twice: to filter what is behind it, and to add its own.
out vec4 pixel;

vec3 heat(float value) {
    const vec3 stops[5] = vec3[](vec3(0.05, 0, 0.1), vec3(0.04, 0.1, 0.35), vec3(0.02, 0.3, 0.28),
                                 vec3(0.12, 0.6, 0.1), vec3(1, 0.8, 0.02));
    float at = clamp(value, 0.0, 0.9999) * 4.0;
    return mix(stops[int(at)], stops[int(at) + 1], fract(at));
}

vec3 falseColour(uvec2 texel) {
    if (samplesOf(texel) == 0u) return vec3(0.05);
    if (mode == ERROR) return heat(1.0 - float(errorOf(texel)) / 8.0 / log2(1000.0));
    return heat(log2(1.0 + exp2(float(samplesOf(texel) - 1u) / 8.0)) / log2(1.0 + samplesGoal));
}

// Fades to its mean where texels are smaller than pixels.
float chequer() {
    vec2 cell = floor(place), span = fwidth(place);
    return mix(mod(cell.x + cell.y, 2.0) < 1.0 ? 1.0 : 0.55, 0.775, smoothstep(0.4, 1.0, max(span.x, span.y)));
}

void main() {
    float relief = 0.5 + 0.5 * abs(dot(normalize(cross(dFdx(seen), dFdy(seen))), normalize(seen)));
    float pattern = mode == TEXELS ? chequer() : 1.0;
    vec4 surfaceColour = baseColour(), light = irradiance();
    vec3 clay = vec3(0.2, 0.23, 0.28) * relief * PI / exposure; // stands for light that is still to come
    vec3 lux = mix(clay, light.rgb, light.w < 0.0 ? 0.0 : mix(0.7, 1.0, light.w));
    vec3 shown = mode < ERROR ? toned(nits(lux, surfaceColour.rgb) * pattern)
                              : falseColour(texelAt(place)) * relief * (1.0 - transmission);
    float presence = blend ? surfaceColour.a : 1.0;
    pixel = vec4(filtering ? 1.0 - presence + presence * surfaceColour.rgb * transmission : presence * shown, 1);
}`;

export const PROBE_FRAGMENT = `${SURFACE}
layout(location = 0) out uvec4 light;
layout(location = 1) out uvec4 facts;

void main() {
    vec3 albedo = baseColour().rgb;
    vec4 lux = irradiance();
    light = floatBitsToUint(vec4(lux.rgb, lux.w < 0.0 ? 0.0 : dot(nits(lux.rgb, albedo), vec3(1.0 / 3.0))));
    facts = uvec4(floatBitsToUint(seen.z), surface, texelAt(place).y, 1);
}`;
