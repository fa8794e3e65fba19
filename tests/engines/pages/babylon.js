import {
    Color3, Color4, Constants, CreateSphere, Engine, PBRMaterial, RawCubeTexture, RenderTargetTexture, Scene,
    TargetCamera, Vector3,
} from '@babylonjs/core';
import { loadLightmapped } from 'lightmaps-babylon';

/**
 * @typedef {object} BabylonShot
 * @property {boolean} [leftHanded] Leaves the scene left-handed, as it is by default.
 * @property {number} [samples] For multisampling.
 * @property {boolean} [flat] Leaves out normal maps, as `render` does.
 * @property {{places: number[][], metallic: number}} [ball] A smooth white ball of radius 0.25, at one place a frame.
 */

/** @param {number} radiance @param {Scene} scene */
function evenEnvironment(radiance, scene) {
    const faces = Array.from({ length: 6 }, () => new Float32Array(4 * 16 * 16).fill(radiance));
    const texture = new RawCubeTexture(scene, faces, 16, Constants.TEXTUREFORMAT_RGBA, Constants.TEXTURETYPE_FLOAT);
    texture.gammaSpace = false;
    return texture;
}

/** @param {number} metallic @param {Scene} scene */
function createBall(metallic, scene) {
    const material = Object.assign(new PBRMaterial('ball', scene),
        { albedoColor: Color3.White(), metallic, roughness: 0, metallicF0Factor: metallic });
    return Object.assign(CreateSphere('ball', { diameter: 0.5 }, scene), { material });
}

/** @param {Shot & BabylonShot} shot */
export async function draw({ position, target, fov, width, height, environment, leftHanded, samples, flat, ball }) {
    const scene = new Scene(new Engine(Object.assign(document.createElement('canvas'), { width, height })));
    const toScene = (/** @type {number[]} */ [x, y, z]) => new Vector3(leftHanded ? -x : x, y, z);
    scene.useRightHandedSystem = !leftHanded;
    scene.imageProcessingConfiguration.applyByPostProcess = true; // so that materials give linear colours
    scene.environmentTexture = environment ? evenEnvironment(environment, scene) : null;
    const camera = new TargetCamera('camera', toScene(position), scene);
    camera.setTarget(toScene(target));
    camera.fov = fov * Math.PI / 180;
    camera.minZ = 0.1;
    const level = await loadLightmapped('/', scene);
    for (const material of scene.materials) if (material instanceof PBRMaterial) material.disableBumpMap = !!flat;
    const prop = ball && createBall(ball.metallic, scene);
    if (prop) level.lightByProbes(prop);

    const picture = new RenderTargetTexture('picture', { width, height }, scene,
        { type: Constants.TEXTURETYPE_FLOAT, samples });
    picture.clearColor = scene.clearColor = new Color4(0, 0, 0, 1);
    camera.outputRenderTarget = picture;
    for (const place of ball?.places ?? [[0, 0, 0]]) {
        prop?.setAbsolutePosition(toScene(place)).computeWorldMatrix(true);
        await scene.whenReadyAsync(true);
        scene.render();
    }
    return picture.readPixels();
}
