import * as THREE from 'three';
import { WebGPURenderer } from 'three/webgpu';
import { loadLightmapped } from 'lightmaps-three';

/** @typedef {THREE.WebGLRenderer | WebGPURenderer} Renderer */

/** @param {number} radiance */
function evenEnvironment(radiance) {
    const texels = new Float32Array(4 * 128 * 64).fill(radiance);
    const texture = new THREE.DataTexture(texels, 128, 64, THREE.RGBAFormat, THREE.FloatType);
    texture.mapping = THREE.EquirectangularReflectionMapping;
    texture.needsUpdate = true;
    return texture;
}

function hideCompression() {
    const { getExtension } = WebGL2RenderingContext.prototype;
    Object.assign(WebGL2RenderingContext.prototype, {
        getExtension(/** @type {string} */ extension) {
            return /bptc|astc/.test(extension) ? null : Reflect.apply(getExtension, this, [extension]);
        },
    });
}

/** @param {Shot} shot */
async function createRenderer({ renderer: name = 'webgl', uncompressed }) {
    if (uncompressed) hideCompression();
    if (name === 'webgl') return new THREE.WebGLRenderer();
    const renderer = await new WebGPURenderer({ forceWebGL: name === 'fallback' }).init();
    if (name === 'webgpu' && !('isWebGPUBackend' in renderer.backend)) throw new Error('The browser has no WebGPU.');
    return renderer;
}

/** Returns floats, with the bottom row first. @param {Renderer} renderer @param {THREE.WebGLRenderTarget} picture */
async function readPicture(renderer, picture) {
    const { width, height } = picture;
    const pixels = renderer instanceof WebGPURenderer
        ? await renderer.readRenderTargetPixelsAsync(picture, 0, 0, width, height)
        : await renderer.readRenderTargetPixelsAsync(picture, 0, 0, width, height, new Uint16Array(4 * width * height));
    const isTopFirst = renderer instanceof WebGPURenderer && 'isWebGPUBackend' in renderer.backend;
    const floats = new Float32Array(4 * width * height);
    for (let y = 0; y < height; y++)
        for (let i = 0, from = 4 * width * (isTopFirst ? height - 1 - y : y); i < 4 * width; i++)
            floats[4 * width * y + i] = THREE.DataUtils.fromHalfFloat(pixels[from + i]);
    return floats;
}

/** @param {THREE.Object3D} scene @param {number} most */
function checkMaterials(scene, most) {
    const materials = new Set();
    scene.traverse((mesh) => mesh instanceof THREE.Mesh && materials.add(mesh.material));
    if (materials.size > most) throw new Error(`The level has ${materials.size} materials, and ${most} would do.`);
}

/** @param {Shot} shot */
function cameraOf({ position, target, fov, width, height }) {
    const camera = new THREE.PerspectiveCamera(fov, width / height, 0.1, 1000);
    camera.position.set(...position);
    camera.lookAt(...target);
    return camera;
}

/** @param {Shot} shot */
export async function draw(shot) {
    const { width, height, environment, prop, mix, fade } = shot;
    const renderer = await createRenderer(shot);
    const level = await loadLightmapped('/', renderer instanceof WebGPURenderer ? { renderer } : undefined);
    checkMaterials(level.scene, shot.materials ?? Infinity);
    const scene = new THREE.Scene().add(level.scene);
    scene.environment = environment ? evenEnvironment(environment) : null;
    const camera = shot.ownCamera ? /** @type {THREE.PerspectiveCamera} */ (level.camera) : cameraOf(shot);
    camera.aspect = width / height;
    camera.updateProjectionMatrix();

    const picture =
        new THREE.WebGLRenderTarget(width, height, { type: THREE.HalfFloatType, samples: shot.multisampled ? 4 : 0 });
    renderer.setRenderTarget(picture);
    renderer.render(scene, camera);
    if (mix) level.setLights(renderer, mix);
    if (fade) level.fade(renderer, ...fade);
    if (mix || fade) renderer.render(scene, camera);
    if (prop) {
        const paint =
            new THREE.MeshPhysicalMaterial(shot.mirror ? { metalness: 1, roughness: 0 } : { specularIntensity: 0 });
        const ball = new THREE.Mesh(new THREE.SphereGeometry(0.3), paint);
        level.lightByProbes(ball);
        scene.add(ball);
        for (const place of prop) {
            ball.position.set(...place);
            renderer.render(scene, camera);
        }
    }
    return readPicture(renderer, picture);
}
