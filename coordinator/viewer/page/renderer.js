// Draws the scene with its lightmaps, and reads back what lies under a pixel.
import { diagonal } from './camera.js';
import { Lightmaps, texelFacts } from './lightmaps.js';
import { MODES } from './modes.js';
import { Probes } from './probes.js';
import { Program } from './program.js';
import { Scene } from './scene.js';
import * as shaders from './shaders.js';
import { createTable, fillTable } from './tables.js';
import { Film, READBACK_SIDE, createReadbackBuffer } from './targets.js';

/** @import { Camera } from './camera.js' */
/** @import { SceneInfo, Material } from './link.js' */
/** @import { Mode } from './modes.js' */

/**
 * What one pixel sees.
 * @typedef {ReturnType<typeof texelFacts> & {
 *     lux: number[], nits: number, depth: number, surface: number, mapped: boolean, byProbes: boolean, back: boolean,
 * }} Reading
 */

/** @typedef {{camera: Camera, mode: Mode}} Viewpoint */

/** @param {Material} material */
function isSeeThrough(material) {
    return material.blend || material.transmission > 0;
}

/**
 * @param {Uint32Array} facts The four words of a pixel in each of READBACK_FRAGMENT's outputs.
 * @param {Float32Array} light
 * @returns {Reading}
 */
function unpackReading(facts, [red, green, blue, nits]) {
    const [, surface, texel, hit] = facts;
    return {
        ...texelFacts(texel),
        lux: [red, green, blue],
        nits,
        depth: new Float32Array(facts.buffer, facts.byteOffset, 1)[0],
        surface,
        mapped: !(hit & shaders.HIT_UNMAPPED),
        byProbes: Boolean(hit & shaders.HIT_BY_PROBES),
        back: Boolean(hit & shaders.HIT_BACK),
    };
}

export class Renderer {
    mode = MODES[0];
    exposure = 1;
    finished = false; // whether the light is from finished lightmaps
    #hasSelection = false;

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
        this.selection = createTable(gl, new Uint32Array(1), 1);
        this.skyProgram = new Program(gl, shaders.SCREEN_VERTEX, shaders.SKY_FRAGMENT);
        this.surfaceProgram = new Program(gl, shaders.SURFACE_VERTEX, shaders.SURFACE_FRAGMENT);
        this.selectionProgram = new Program(gl, shaders.SURFACE_VERTEX, shaders.SELECTION_FRAGMENT);
        this.probeProgram = new Program(gl, shaders.PROBE_VERTEX, shaders.PROBE_FRAGMENT);
        this.readbackProgram = new Program(gl, shaders.SURFACE_VERTEX, shaders.READBACK_FRAGMENT);
        this.readbackBuffer = createReadbackBuffer(gl);
        this.film = new Film(gl);
    }

    /** @param {Uint32Array | null} flags 1 for each surface that is to be striped. */
    select(flags) {
        this.#hasSelection = Boolean(flags);
        if (flags) fillTable(this.gl, this.selection, flags, 1);
    }

    draw() {
        const { info, sky } = this.scene;
        if (!info) return;
        const uniforms = { ...this.#uniforms(info, this), window: [0, 0, 1] };
        const { radiance, rotation } = info.sky;
        this.film.begin();
        this.skyProgram.cover({ ...uniforms, image: sky, radiance, rotation });
        this.surfaceProgram.use({ ...uniforms, filtering: false });
        this.#drawSolid(info, this.surfaceProgram, this.mode);
        if (this.mode.name === 'probes') {
            this.probeProgram.use(uniforms);
            this.#drawProbes(info);
            this.surfaceProgram.use(uniforms); // The programs share their texture units.
        }
        if (!this.mode.falseColours) this.#drawSeeThrough(info);
        if (this.#hasSelection) {
            this.selectionProgram.use({ ...uniforms, selection: this.selection, pixelRatio: devicePixelRatio });
            this.#drawSelection();
        }
        this.film.print();
    }

    /**
     * What is seen at a place in the picture, from -1 to 1 with y up.
     * @param {number} x
     * @param {number} y
     * @param {Viewpoint} viewpoint
     * @returns {Reading | undefined}
     */
    readingAt(x, y, viewpoint = this) {
        return this.#readBack(viewpoint, [x, y, this.gl.drawingBufferWidth], 1)[0];
    }

    /**
     * Returns readings from a grid over the picture, without the sky.
     * @param {Viewpoint} viewpoint
     */
    readings(viewpoint = this) {
        return this.#readBack(viewpoint, [0, 0, 1], READBACK_SIDE);
    }

    /**
     * @param {SceneInfo} info
     * @param {Viewpoint} viewpoint
     */
    #uniforms(info, { camera, mode }) {
        const { low, high } = mode.scale?.(info) ?? { low: 1, high: 2 };
        return {
            ...camera.lens(info),
            ...this.probes.uniforms,
            exposure: this.exposure,
            finished: this.finished,
            mode: MODES.indexOf(mode),
            falseColours: Boolean(mode.falseColours),
            scaleEnds: [Math.log2(low), Math.log2(high)],
        };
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
            const { emission, cutoff, transmission, blend, doubleSided } = material;
            const lightmap = lightmaps.textures[draw.page];
            program.use({
                lightmap: lightmap ?? lightmaps.blank,
                mapped: Boolean(lightmap),
                byProbes: this.probes.hasVolume && !lightmap,
                baseMap: scene.image(material.baseMap),
                emissionMap: scene.image(material.emissionMap),
                base: [...material.albedo, material.alpha],
                emission, cutoff, transmission, blend, doubleSided,
            });
            if (doubleSided) gl.disable(gl.CULL_FACE);
            else gl.enable(gl.CULL_FACE);
            scene.draw(draw);
        }
    }

    /**
     * In false colours every surface is solid, since glass would tint the colours behind it. Backs are drawn slightly
     * farther away, so that a front wins at an outline, and where two faces lie back to back.
     * @param {SceneInfo} info
     * @param {Program} program
     * @param {Mode} mode
     */
    #drawSolid(info, program, mode) {
        const { gl } = this;
        if (mode.name !== 'backs')
            return this.#drawSurfaces(info, program, (material) => mode.falseColours || !isSeeThrough(material));
        gl.enable(gl.POLYGON_OFFSET_FILL);
        for (const backs of [true, false]) {
            gl.cullFace(backs ? gl.FRONT : gl.BACK);
            gl.polygonOffset(backs ? 1 : -1, backs ? 4 : 0);
            this.#drawSurfaces(info, program, (material) => !backs || !material.doubleSided);
        }
        gl.disable(gl.POLYGON_OFFSET_FILL);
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

    /** @param {SceneInfo} info */
    #drawProbes({ bounds }) {
        const { gl, probes } = this;
        const radius = Math.min(probes.spacing / 12, diagonal(bounds) / 100);
        this.probeProgram.use({ radius, hasLight: probes.hasLight });
        gl.disable(gl.CULL_FACE);
        gl.bindVertexArray(null);
        gl.drawArraysInstanced(gl.TRIANGLE_STRIP, 0, 4, probes.count);
    }

    /** The selection shows through whatever hides it. */
    #drawSelection() {
        const { gl, scene } = this;
        gl.disable(gl.DEPTH_TEST);
        gl.disable(gl.CULL_FACE);
        gl.bindVertexArray(scene.vertexArray);
        for (const draw of scene.draws) scene.draw(draw);
    }

    /**
     * @param {Viewpoint} viewpoint
     * @param {number[]} window
     * @param {number} side
     */
    #readBack(viewpoint, window, side) {
        const { gl } = this;
        const { info } = this.scene;
        if (!info) return [];
        gl.bindFramebuffer(gl.FRAMEBUFFER, this.readbackBuffer);
        gl.viewport(0, 0, side, side);
        gl.clearBufferuiv(gl.COLOR, 1, [0, 0, 0, 0]);
        gl.clearBufferfv(gl.DEPTH, 0, [1]);
        this.readbackProgram.use({ ...this.#uniforms(info, viewpoint), window });
        this.#drawSolid(info, this.readbackProgram, viewpoint.mode);
        const [lightWords, facts] = [gl.COLOR_ATTACHMENT0, gl.COLOR_ATTACHMENT1].map((attachment) => {
            const words = new Uint32Array(4 * side * side);
            gl.readBuffer(attachment);
            gl.readPixels(0, 0, side, side, gl.RGBA_INTEGER, gl.UNSIGNED_INT, words);
            return words;
        });
        const light = new Float32Array(lightWords.buffer);
        const readings = [];
        for (let at = 0; at < facts.length; at += 4)
            if (facts[at + 3]) readings.push(unpackReading(facts.subarray(at, at + 4), light.subarray(at, at + 4)));
        return readings;
    }
}
