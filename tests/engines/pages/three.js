import * as THREE from 'three';
import { loadLightmapped } from 'lightmaps-three';

/** @param {number} radiance */
function evenEnvironment(radiance) {
    const texels = new Float32Array(4 * 128 * 64).fill(radiance);
    const texture = new THREE.DataTexture(texels, 128, 64, THREE.RGBAFormat, THREE.FloatType);
    texture.mapping = THREE.EquirectangularReflectionMapping;
    texture.needsUpdate = true;
    return texture;
}

/** @param {Shot} shot */
export async function draw({ position, target, fov, width, height, environment, prop, mix, fade }) {
    const level = await loadLightmapped('/');
    const scene = new THREE.Scene().add(level.scene);
    scene.environment = environment ? evenEnvironment(environment) : null;
    const camera = new THREE.PerspectiveCamera(fov, width / height, 0.1, 100);
    camera.position.set(...position);
    camera.lookAt(...target);

    const renderer = new THREE.WebGLRenderer();
    const picture = new THREE.WebGLRenderTarget(width, height, { type: THREE.FloatType });
    renderer.setRenderTarget(picture);
    renderer.render(scene, camera);
    if (mix) level.setLights(renderer, mix);
    if (fade) level.fade(renderer, ...fade);
    if (mix || fade) renderer.render(scene, camera);
    if (prop) {
        const matte = new THREE.MeshPhysicalMaterial({ specularIntensity: 0 });
        const ball = new THREE.Mesh(new THREE.SphereGeometry(0.3), matte);
        level.lightByProbes(ball);
        scene.add(ball);
        for (const place of prop) {
            ball.position.set(...place);
            renderer.render(scene, camera);
        }
    }
    const pixels = new Float32Array(4 * width * height);
    renderer.readRenderTargetPixels(picture, 0, 0, width, height, pixels);
    return pixels;
}
