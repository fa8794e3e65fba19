// Draws the scene with its lightmaps, and reads back what lies under a pixel.
import { Lightmaps, texelFacts } from './lightmaps.js';
import { Probes } from './probes.js';
import { Program } from './program.js';
import { Scene } from './scene.js';
import { MODES, PROBE_FRAGMENT, SCREEN_VERTEX, SKY_FRAGMENT, SURFACE_FRAGMENT, SURFACE_VERTEX } from './shaders.js';
import { Film, PROBE_SIDE, createProbeBuffer } from './targets.js';

/** @import { Camera } from './camera.js' */
/** @import { SceneInfo, Material } from './link.js' */

/**
 * What one pixel sees.
 * @typedef {{lux: number[], nits: number, depth: number, surface: number} & ReturnType<typeof texelFacts>} Reading
 */

/** @param {Material} material */
function isSeeThrough(material) {
    return material.blend || material.transmission > 0;
}

export class Renderer {
    mode = MODES[0];
    exposure = 1;
    finished = false; // whether the light is from finished lightmaps

    /**
     * @param {HTMLCanvasElement} canvas
     * @param {Camera} camera
     */
    constructor(canvas, camera) {
        const gl = canvas.getContext('webgl2', { alpha: false, antialias: false, depth: false });
        if (!gl) throw new Error('This page needs WebGL 2, which the browser does not offer.');
        this.gl = gl;
        this.camera = camera;
        this.scene = new Scene(gl);
        this.lightmaps = new Lightmaps(gl);
        this.probes = new Probes(gl);
        this.skyProgram = new Program(gl, SCREEN_VERTEX, SKY_FRAGMENT);
        this.surfaceProgram = new Program(gl, SURFACE_VERTEX, SURFACE_FRAGMENT);
        this.probeProgram = new Program(gl, SURFACE_VERTEX, PROBE_FRAGMENT);
        this.probeBuffer = createProbeBuffer(gl);
        this.film = new Film(gl);
    }

    draw() {
        const { info, sky } = this.scene;
        if (!info) return;
        this.film.begin();
        const { radiance, rotation } = info.sky;
        this.skyProgram.cover({ ...this.#uniforms(info), image: sky, radiance, rotation });
        this.surfaceProgram.use({ ...this.#uniforms(info), window: [0, 0, 1], filtering: false });
        this.#drawSurfaces(info, this.surfaceProgram, (material) => !isSeeThrough(material));
        this.#drawSeeThrough(info);
        this.film.print();
    }

    /**
     * What is seen at a place in the picture, from -1 to 1 with y up.
     * @param {number} x
     * @param {number} y
     * @returns {Reading | undefined}
     */
    readingAt(x, y) {
        return this.#probe([x, y, this.gl.drawingBufferWidth], 1)[0];
    }

    /** Returns readings from a grid over the picture, without the sky. */
    readings() {
        return this.#probe([0, 0, 1], PROBE_SIDE);
    }

    /** @param {SceneInfo} info */
    #uniforms(info) {
        const { exposure, finished } = this;
        const mode = MODES.indexOf(this.mode);
        return { ...this.camera.lens(info), ...this.probes.uniforms, exposure, finished, mode, samplesGoal: info.samples };
    }

    /**
     * @param {SceneInfo} info
     * @param {Program} program
     * @param {(material: Material) => boolean} wanted
     */
    #drawSurfaces(info, program, wanted) {
        const { gl, scene, lightmaps } = this;
        gl.enable(gl.DEPTH_TEST);
        gl.bindVertexArray(scene.vertexArray);
        for (const draw of scene.draws) {
            const material = info.materials[draw.material];
            if (!wanted(material)) continue;
            const { emission, cutoff, transmission, blend } = material;
            program.use({
                lightmap: lightmaps.textures[draw.page] ?? lightmaps.blank,
                byProbes: this.probes.ready && !lightmaps.textures[draw.page],
                baseMap: scene.image(material.baseMap),
                emissionMap: scene.image(material.emissionMap),
                base: [...material.albedo, material.alpha],
                emission, cutoff, transmission, blend,
            });
            if (material.doubleSided) gl.disable(gl.CULL_FACE);
            else gl.enable(gl.CULL_FACE);
            scene.draw(draw);
        }
    }

    /**
     * Draws see-through surfaces unsorted and slightly nearer, so that a decal shows on its wall.
     * @param {SceneInfo} info
     */
    #drawSeeThrough(info) {
        const { gl, surfaceProgram } = this;
        gl.enable(gl.BLEND);
        gl.enable(gl.POLYGON_OFFSET_FILL);
        gl.polygonOffset(-0.125, -4);
        gl.depthMask(false);
        for (const filtering of [true, false]) {
            gl.blendFunc(filtering ? gl.ZERO : gl.ONE, filtering ? gl.SRC_COLOR : gl.ONE);
            surfaceProgram.use({ filtering });
            this.#drawSurfaces(info, surfaceProgram, isSeeThrough);
        }
        gl.depthMask(true);
        gl.disable(gl.POLYGON_OFFSET_FILL);
        gl.disable(gl.BLEND);
    }

    /**
     * @param {number[]} window
     * @param {number} side
     * @returns {Reading[]}
     */
    #probe(window, side) {
        const { gl } = this;
        const { info } = this.scene;
        if (!info) return [];
        gl.bindFramebuffer(gl.FRAMEBUFFER, this.probeBuffer);
        gl.viewport(0, 0, side, side);
        gl.clearBufferuiv(gl.COLOR, 1, [0, 0, 0, 0]);
        gl.clearBufferfv(gl.DEPTH, 0, [1]);
        this.probeProgram.use({ ...this.#uniforms(info), window });
        this.#drawSurfaces(info, this.probeProgram, (material) => !isSeeThrough(material));
        const [lightWords, facts] = [gl.COLOR_ATTACHMENT0, gl.COLOR_ATTACHMENT1].map((attachment) => {
            const words = new Uint32Array(4 * side * side);
            gl.readBuffer(attachment);
            gl.readPixels(0, 0, side, side, gl.RGBA_INTEGER, gl.UNSIGNED_INT, words);
            return words;
        });
        const [light, depths] = [new Float32Array(lightWords.buffer), new Float32Array(facts.buffer)];
        const readings = [];
        for (let at = 0; at < facts.length; at += 4) {
            if (!facts[at + 3]) continue;
            const lux = [...light.subarray(at, at + 3)];
            const [surface, texel] = facts.subarray(at + 1, at + 3);
            readings.push({ lux, nits: light[at + 3], depth: depths[at], surface, ...texelFacts(texel) });
        }
        return readings;
    }
}
