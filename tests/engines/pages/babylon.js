import {
    Color4, Constants, Engine, RawCubeTexture, RenderTargetTexture, Scene, TargetCamera, Vector3,
} from '@babylonjs/core';
import { loadLightmapped } from 'lightmaps-babylon';

/** @param {number} radiance @param {Scene} scene */
function evenEnvironment(radiance, scene) {
    const faces = Array.from({ length: 6 }, () => new Float32Array(4 * 16 * 16).fill(radiance));
    const texture = new RawCubeTexture(scene, faces, 16, Constants.TEXTUREFORMAT_RGBA, Constants.TEXTURETYPE_FLOAT);
    texture.gammaSpace = false;
    return texture;
}

/** @param {Shot} shot */
export async function draw({ position, target, fov, width, height, environment }) {
    const scene = new Scene(new Engine(Object.assign(document.createElement('canvas'), { width, height })));
    scene.useRightHandedSystem = true;
    scene.imageProcessingConfiguration.applyByPostProcess = true; // so that materials give linear colours
    scene.environmentTexture = environment ? evenEnvironment(environment, scene) : null;
    const camera = new TargetCamera('camera', new Vector3(...position), scene);
    camera.setTarget(new Vector3(...target));
    camera.fov = fov * Math.PI / 180;
    camera.minZ = 0.1;
    await loadLightmapped('/', scene);

    const picture = new RenderTargetTexture('picture', { width, height }, scene, { type: Constants.TEXTURETYPE_FLOAT });
    picture.clearColor = scene.clearColor = new Color4(0, 0, 0, 1);
    camera.outputRenderTarget = picture;
    await scene.whenReadyAsync(true);
    scene.render();
    return picture.readPixels();
}
