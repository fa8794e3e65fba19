// Puts the baked light into WebGPURenderer's materials, by wrapping their lighting model.
import { NodeMaterial, RenderTarget, TSL } from 'three/webgpu';
import { REAL_TIME, bakedLight, coneCorrection, lampLight, rangeCorrection, reflector } from './three_shading.js';

/**
 * @import { Node, Source, Light, Tsl } from './three_shading.js'
 * @typedef {any} Model A PhysicalLightingModel.
 * @typedef {any} Builder A NodeBuilder.
 */

/** @type {Tsl} */
const t = TSL;

/** @param {Node} direction In view space. */
const inWorld = (direction) => t.cameraWorldMatrix.mul(t.vec4(direction, 0)).xyz;

function pagePlace() {
    const rectangle = t.attribute('pageRectangle', 'vec4');
    const place = () => t.varying(t.attribute('pageUv', 'vec2').mul(rectangle.xy).add(rectangle.zw));
    return { centre: place(), centroid: place().setInterpolation('perspective', 'centroid') };
}

/** @param {Builder} builder */
function surfaceOf(builder) {
    const faceNormal = builder.isFlatShading() ? t.normalViewGeometry : t.negateOnBackSide(t.normalViewGeometry);
    return {
        position: t.positionWorld,
        normal: inWorld(t.normalView),
        faceNormal: inWorld(faceNormal),
        view: inWorld(t.positionViewDirection),
        roughness: t.roughness,
    };
}

/** @param {Node} lightNode @param {Node} direction @param {Builder} builder */
function correctionOf(lightNode, direction, builder) {
    const { light, cutoffDistanceNode, coneCosNode, penumbraCosNode } = lightNode;
    if (!cutoffDistanceNode) return t.float(1);
    const range = rangeCorrection(t, lightNode.getLightVector(builder).length(), cutoffDistanceNode);
    if (!coneCosNode) return range;
    return range.mul(coneCorrection(t, direction.dot(t.lightTargetDirection(light)), coneCosNode, penumbraCosNode));
}

/** Makes a lighting model take its indirect light from a source. @param {Model} model @param {Source} source */
function withBakedLight(model, source) {
    const { start, direct, indirect } = model;
    /** @type {Light} */
    let light;

    /** @param {Builder} builder @param {Node} lightDirection @param {Node} lightColor @param {Node} diffuseShare */
    function drawLamp(builder, lightDirection, lightColor, diffuseShare) {
        const { reflectedLight } = builder.context;
        const directDiffuse = t.vec3(0).toVar();
        const lamp = { lightDirection, lightColor, reflectedLight: { ...reflectedLight, directDiffuse } };
        direct.call(model, lamp, builder);
        reflectedLight.directDiffuse.addAssign(directDiffuse.mul(diffuseShare));
    }

    model.isRequired = () => true;
    model.start = (/** @type {Builder} */ builder) => {
        light = bakedLight(t, source, surfaceOf(builder), pagePlace());
        start.call(model, builder);
    };
    model.direct = (/** @type {Record<string, Node>} */ lamp, /** @type {Builder} */ builder) => {
        const role = source.lamps.get(lamp.lightNode?.light) ?? REAL_TIME;
        if (role === REAL_TIME) return direct.call(model, lamp, builder);
        const { colour, diffuseShare } = lampLight(t, light, {
            role: t.float(role),
            colour: lamp.lightColor,
            cosine: t.normalView.dot(lamp.lightDirection),
            correction: correctionOf(lamp.lightNode, lamp.lightDirection, builder),
        });
        drawLamp(builder, lamp.lightDirection, colour, diffuseShare);
    };
    model.indirect = (/** @type {Builder} */ builder) => {
        const { highlight } = light;
        if (highlight)
            drawLamp(builder, t.cameraViewMatrix.mul(t.vec4(highlight.direction, 0)).xyz, highlight.colour, t.float(0));
        replaceIndirect(model, source, light, builder);
        indirect.call(model, builder);
    };
    return model;
}

/** @param {Model} model @param {Source} source @param {Light} light @param {Builder} builder */
function replaceIndirect({ clearcoatRadiance }, source, light, { context, environmentNode }) {
    const reflected = reflector(t, source, light, Boolean(environmentNode));
    context.irradiance.assign(light.irradiance);
    context.radiance.assign(reflected(context.radiance, inWorld(t.normalView), t.roughness));
    clearcoatRadiance?.assign(reflected(clearcoatRadiance, inWorld(t.clearcoatNormalView), t.clearcoatRoughness));
}

/** @type {WeakMap<Source, Node>} */
const markers = new WeakMap();

/**
 * The renderer copies a plain material's properties to a node material, and so this method overrides that class's.
 * It tells programs apart by the nodes among those properties, and refreshes all uniforms only if it finds one.
 * @param {import('three').MeshStandardMaterial} material @param {Source} source
 */
function light(material, source) {
    if (!markers.has(source)) markers.set(source, t.uniform(0));
    Object.assign(material, {
        bakedSourceNode: markers.get(source),
        setupLightingModel(/** @type {Builder} */ builder) {
            return withBakedLight(Object.getPrototypeOf(this).setupLightingModel.call(this, builder), source);
        },
    });
}

/** This renderer puts v = 0 at the top of a render target. @param {(uv: Node) => Node} texel */
function pageMaterial(texel) {
    const { x, y } = t.positionGeometry;
    return Object.assign(new NodeMaterial(), { vertexNode: t.vec4(x, y.negate(), 0, 1), fragmentNode: texel(t.uv()) });
}

/** @type {import('./three.js').Backend} */
export const backend = { t, light, pageMaterial, RenderTarget };
