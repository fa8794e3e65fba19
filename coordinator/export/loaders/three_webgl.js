// Puts the baked light into WebGLRenderer's materials, by adding to the text of their shaders.
import * as THREE from 'three';
import { Expression, glsl, writeGlsl } from './three_glsl.js';
import { REAL_TIME, bakedLight, coneCorrection, lampLight, rangeCorrection, reflector } from './three_shading.js';

/** @import { Node, Source, Light, Tsl } from './three_shading.js' */

/** @type {Tsl} */
const t = glsl;

/** @param {string} text @returns {Node} */
const raw = (text) => new Expression(text);

/** @param {string} direction In view space. */
const inWorld = (direction) => raw(`(${direction} * mat3(viewMatrix))`);

const VARYINGS = 'varying vec2 vPageUv; centroid varying vec2 vPageCentroid;';
const ATTRIBUTES = 'attribute vec2 pageUv; attribute vec4 pageRectangle;';
const DRAW_LAMP = `RE_Direct(directLight, geometryPosition, geometryNormal, geometryViewDir, geometryClearcoatNormal,
    material, reflectedLight);`;

/** @param {string} lamp The name of a structure in three.js's shader. */
const rangeOf = (lamp) =>
    rangeCorrection(t, raw(`distance(${lamp}.position, geometryPosition)`), raw(`${lamp}.distance`));

/** The kinds of lamp that glTF has, by their names in three.js's shader. */
const KINDS = {
    point: { count: 'NUM_POINT_LIGHTS', correction: () => rangeOf('pointLight') },
    spot: {
        count: 'NUM_SPOT_LIGHTS',
        correction: () => rangeOf('spotLight').mul(coneCorrection(t,
            raw('dot(directLight.direction, spotLight.direction)'), raw('spotLight.coneCos'),
            raw('spotLight.penumbraCos'))),
    },
    directional: { count: 'NUM_DIR_LIGHTS', correction: () => t.float(1) },
};

/**
 * Replaces a line of three.js's shaders, and fails if a later version has changed it.
 * @param {string} text @param {string | RegExp} pattern @param {string} replacement
 */
function patched(text, pattern, replacement) {
    const result = text.replace(pattern, replacement);
    if (result === text) throw new Error(`The shaders of three.js r${THREE.REVISION} lack ${pattern}.`);
    return result;
}

/** @param {Node} colour @param {Node} diffuseShare @param {() => string} take */
function drawLamp(colour, diffuseShare, take) {
    const before = t.vec3(raw('reflectedLight.directDiffuse')).toVar();
    raw('directLight.color').assign(colour);
    const start = take();
    raw('reflectedLight.directDiffuse').assign(t.mix(before, raw('reflectedLight.directDiffuse'), diffuseShare));
    return `{\n${start}\n${DRAW_LAMP}\n${take()}\n}`;
}

/** @param {Source} source @param {Light} light @param {() => string} take */
function lampLoops(source, light, take) {
    // three.js prepares a material for direct light only if the scene has lamps, but the highlight needs it too.
    const always = patched(THREE.ShaderChunk.lights_fragment_begin, /#if \( NUM_SUN_LIGHTS > 0 \|\|.*/, '#if 1');
    return Object.entries(KINDS).reduce((chunk, [kind, { correction }]) => {
        const { colour, diffuseShare } = lampLight(t, light, {
            role: raw(`${kind}Roles[ i ]`),
            colour: raw('directLight.color'),
            cosine: raw('dot(geometryNormal, directLight.direction)'),
            correction: correction(),
        });
        const call = new RegExp(`(${kind}Light = ${kind}Lights[^]*?)RE_Direct\\(.*;`);
        return patched(chunk, call, `$1${drawLamp(colour, diffuseShare, take)}`);
    }, always);
}

/** @param {Light} light @param {() => string} take */
function highlightCode({ highlight }, take) {
    if (!highlight) return '';
    raw('directLight.direction').assign(raw('mat3(viewMatrix)').mul(highlight.direction));
    return drawLamp(highlight.colour, t.float(0), take);
}

/** @param {Source} source @param {Light} light @param {boolean} hasEnvironment @param {() => string} take */
function reflectionCode(source, light, hasEnvironment, take) {
    const reflected = reflector(t, source, light, hasEnvironment);
    raw('radiance').assign(reflected(raw('radiance'), inWorld('normal'), raw('material.roughness')));
    const base = take();
    const coat = raw('clearcoatRadiance');
    coat.assign(reflected(coat, inWorld('clearcoatNormal'), raw('material.clearcoatRoughness')));
    return `${base}\n#ifdef USE_CLEARCOAT\n${take()}\n#endif`;
}

/**
 * Returns what goes before and after three.js's own lighting.
 * @param {Source} source @param {boolean} hasEnvironment
 */
function lightingCode(source, hasEnvironment) {
    return writeGlsl((take) => {
        const light = bakedLight(t, source, {
            position: inWorld('(-vViewPosition - viewMatrix[3].xyz)'),
            normal: inWorld('normal'),
            faceNormal: inWorld('nonPerturbedNormal'),
            view: inWorld('(isOrthographic ? vec3(0, 0, 1) : vViewPosition)'),
            roughness: raw('material.roughness'),
        }, { centroid: raw('vPageCentroid'), centre: raw('vPageUv') });
        const direct = [take(), lampLoops(source, light, take), highlightCode(light, take)].join('\n');
        raw('irradiance').assign(light.irradiance);
        return { direct, indirect: reflectionCode(source, light, hasEnvironment, take) };
    });
}

const [place, target, colour] = [new THREE.Vector3(), new THREE.Vector3(), new THREE.Color()];

/**
 * Whether one of the renderer's records of a light, which is in view space, was made from a lamp.
 * @param {{color: THREE.Color, position?: THREE.Vector3, direction?: THREE.Vector3}} record
 * @param {THREE.Light} lamp @param {THREE.Camera} camera
 */
function isRecordOf({ color, position, direction }, lamp, camera) {
    if (!colour.copy(lamp.color).multiplyScalar(lamp.intensity).equals(color)) return false;
    place.setFromMatrixPosition(lamp.matrixWorld);
    if (position) return place.applyMatrix4(camera.matrixWorldInverse).distanceTo(position) < 1e-5;
    if (!(direction && lamp instanceof THREE.DirectionalLight)) return false;
    place.sub(target.setFromMatrixPosition(lamp.target.matrixWorld));
    return place.transformDirection(camera.matrixWorldInverse).distanceTo(direction) < 1e-5;
}

/**
 * Adds uniforms with the role of each of the scene's lights, in the renderer's order, and returns their declarations.
 * @param {Record<string, THREE.IUniform>} uniforms @param {Source['lamps']} lamps @param {{camera: THREE.Camera}} view
 */
function addRoles(uniforms, lamps, view) {
    const entries = [...lamps];
    return Object.entries(KINDS).map(([kind, { count }]) => {
        uniforms[`${kind}Roles`] = {
            get value() {
                return uniforms[`${kind}Lights`].value.map((/** @type {{color: THREE.Color}} */ record) =>
                    entries.find(([lamp]) => isRecordOf(record, lamp, view.camera))?.[1] ?? REAL_TIME);
            },
        };
        return `#if ${count} > 0\nuniform float ${kind}Roles[${count}];\n#endif`;
    }).join('\n');
}

/** @param {Source} source What its shader's text depends on. */
function programKey({ page, volume, probe, reflections, lamps }) {
    return JSON.stringify(['baked', page && [!page.direction, !page.mask, page.cubicSize], !probe,
        volume && [volume.low, volume.side], reflections && [reflections.roomCount, reflections.height],
        [...new Set(lamps.values())]]);
}

/** @param {THREE.MeshStandardMaterial} material @param {Source} source */
function light(material, source) {
    const view = { camera: new THREE.Camera() };
    const key = programKey(source);
    material.customProgramCacheKey = () => key;
    material.onBeforeRender = (_renderer, _scene, camera) => void (view.camera = camera);
    material.onBeforeCompile = (shader) => {
        const { parts, uniforms, declarations } = lightingCode(source, shader.envMap);
        Object.assign(shader.uniforms, uniforms);
        const roles = addRoles(shader.uniforms, source.lamps, view);
        const head = [source.page ? VARYINGS : '', declarations, roles].join('\n');
        let text = patched(shader.fragmentShader, 'void main() {', `${head}\n$&`);
        text = patched(text, '#include <lights_fragment_begin>', parts.direct);
        shader.fragmentShader = patched(text, '#include <lights_fragment_maps>', `$&\n${parts.indirect}`);
        if (source.page)
            shader.vertexShader = patched(shader.vertexShader, 'void main() {', `${VARYINGS} ${ATTRIBUTES}
                $& vPageUv = vPageCentroid = pageUv * pageRectangle.xy + pageRectangle.zw;`);
    };
}

/** @param {(uv: Node) => Node} texel */
function pageMaterial(texel) {
    const { parts, uniforms, declarations } = writeGlsl((take) => {
        raw('gl_FragColor').assign(texel(raw('place')));
        return take();
    });
    return new THREE.ShaderMaterial({
        uniforms,
        vertexShader: 'varying vec2 place; void main() { place = uv; gl_Position = vec4(position.xy, 0.0, 1.0); }',
        fragmentShader: `${declarations}\nvarying vec2 place; void main() { ${parts} }`,
    });
}

/** @type {import('./three.js').Backend} */
export const backend = { t, light, pageMaterial, RenderTarget: THREE.WebGLRenderTarget };
