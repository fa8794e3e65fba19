import { Lightmaps, texelFacts } from './lightmaps.js';
import { Scene } from './scene.js';
import { MODES, PROBE_FRAGMENT, SKY_FRAGMENT, SKY_VERTEX, SURFACE_FRAGMENT, SURFACE_VERTEX } from './shaders.js';

/** @import { Camera } from './camera.js' */
/** @import { Looks, Material } from './link.js' */
/** @typedef {Record<string, number | boolean | number[] | WebGLTexture>} Uniforms */

/**
 * What one pixel sees.
 * @typedef {{lux: number[], nits: number, depth: number, surface: number} & ReturnType<typeof texelFacts>} Sight
 */

const PROBE_SIDE = 48;

class Program {
    /** @type {Map<string, {type: number, location: WebGLUniformLocation | null, unit: number}>} */
    #uniforms = new Map();

    /**
     * @param {WebGL2RenderingContext} gl
     * @param {string} vertexSource
     * @param {string} fragmentSource
     */
    constructor(gl, vertexSource, fragmentSource) {
        this.gl = gl;
        this.handle = gl.createProgram();
        this.#attach(gl.VERTEX_SHADER, vertexSource);
        this.#attach(gl.FRAGMENT_SHADER, fragmentSource);
        gl.linkProgram(this.handle);
        if (!gl.getProgramParameter(this.handle, gl.LINK_STATUS)) throw new Error(gl.getProgramInfoLog(this.handle) ?? '');
        for (let i = 0, unit = 0; i < gl.getProgramParameter(this.handle, gl.ACTIVE_UNIFORMS); i++) {
            const { name, type } = /** @type {WebGLActiveInfo} */ (gl.getActiveUniform(this.handle, i));
            this.#uniforms.set(name, { type, location: gl.getUniformLocation(this.handle, name), unit });
            if (type === gl.SAMPLER_2D || type === gl.UNSIGNED_INT_SAMPLER_2D) unit++;
        }
    }

    /**
     * @param {number} kind
     * @param {string} source
     */
    #attach(kind, source) {
        const { gl } = this;
        const shader = /** @type {WebGLShader} */ (gl.createShader(kind));
        gl.shaderSource(shader, source);
        gl.compileShader(shader);
        if (!gl.getShaderParameter(shader, gl.COMPILE_STATUS)) throw new Error(gl.getShaderInfoLog(shader) ?? '');
        gl.attachShader(this.handle, shader);
    }

    /** @param {Uniforms} values Those that it has no use for are passed over. */
    use(values) {
        const { gl } = this;
        gl.useProgram(this.handle);
        for (const [name, value] of Object.entries(values)) {
            const uniform = this.#uniforms.get(name);
            if (!uniform) continue;
            const { type, location, unit } = uniform;
            if (Array.isArray(value)) this.#setFloats(location, value);
            else if (type === gl.FLOAT) gl.uniform1f(location, Number(value));
            else if (typeof value !== 'object') gl.uniform1i(location, Number(value));
            else {
                gl.activeTexture(gl.TEXTURE0 + unit);
                gl.bindTexture(gl.TEXTURE_2D, value);
                gl.uniform1i(location, unit);
            }
        }
    }

    /**
     * @param {WebGLUniformLocation | null} location
     * @param {number[]} values
     */
    #setFloats(location, values) {
        if (values.length === 2) this.gl.uniform2fv(location, values);
        else if (values.length === 3) this.gl.uniform3fv(location, values);
        else if (values.length === 4) this.gl.uniform4fv(location, values);
        else this.gl.uniformMatrix3fv(location, false, values);
    }
}

/**
 * Two targets of four words a pixel, and depth.
 * @param {WebGL2RenderingContext} gl
 */
function createProbeBuffer(gl) {
    const framebuffer = gl.createFramebuffer();
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    for (const attachment of [gl.COLOR_ATTACHMENT0, gl.COLOR_ATTACHMENT1, gl.DEPTH_ATTACHMENT]) {
        const buffer = gl.createRenderbuffer();
        const format = attachment === gl.DEPTH_ATTACHMENT ? gl.DEPTH_COMPONENT24 : gl.RGBA32UI;
        gl.bindRenderbuffer(gl.RENDERBUFFER, buffer);
        gl.renderbufferStorage(gl.RENDERBUFFER, format, PROBE_SIDE, PROBE_SIDE);
        gl.framebufferRenderbuffer(gl.FRAMEBUFFER, attachment, gl.RENDERBUFFER, buffer);
    }
    gl.drawBuffers([gl.COLOR_ATTACHMENT0, gl.COLOR_ATTACHMENT1]);
    return framebuffer;
}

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
        const gl = canvas.getContext('webgl2', { alpha: false });
        if (!gl) throw new Error('This page needs WebGL 2, which the browser does not offer.');
        this.gl = gl;
        this.camera = camera;
        this.scene = new Scene(gl);
        this.lightmaps = new Lightmaps(gl);
        this.skyProgram = new Program(gl, SKY_VERTEX, SKY_FRAGMENT);
        this.surfaceProgram = new Program(gl, SURFACE_VERTEX, SURFACE_FRAGMENT);
        this.probeProgram = new Program(gl, SURFACE_VERTEX, PROBE_FRAGMENT);
        this.probeBuffer = createProbeBuffer(gl);
    }

    draw() {
        const { gl, scene } = this;
        const { looks } = scene;
        if (!looks) return;
        gl.bindFramebuffer(gl.FRAMEBUFFER, null);
        gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
        gl.clear(gl.DEPTH_BUFFER_BIT);
        gl.disable(gl.DEPTH_TEST);
        gl.disable(gl.CULL_FACE);
        gl.bindVertexArray(null);
        const { radiance, rotation } = looks.sky;
        this.skyProgram.use({ ...this.#uniforms(looks), image: scene.sky, radiance, rotation });
        gl.drawArrays(gl.TRIANGLES, 0, 3);

        this.surfaceProgram.use({ ...this.#uniforms(looks), window: [0, 0, 1], filtering: false });
        this.#drawSurfaces(looks, this.surfaceProgram, (material) => !isSeeThrough(material));
        this.#drawSeeThrough(looks);
    }

    /**
     * What is seen at a place in the picture, from -1 to 1 with y up.
     * @param {number} x
     * @param {number} y
     * @returns {Sight | undefined}
     */
    sightAt(x, y) {
        return this.#probe([x, y, this.gl.drawingBufferWidth], 1)[0];
    }

    /** What is seen at places all over the picture, the sky left out. */
    sights() {
        return this.#probe([0, 0, 1], PROBE_SIDE);
    }

    /** @param {Looks} looks */
    #uniforms(looks) {
        const { exposure, finished } = this;
        const mode = MODES.indexOf(this.mode);
        return { ...this.camera.lens(looks), exposure, finished, mode, samplesGoal: looks.samples };
    }

    /**
     * @param {Looks} looks
     * @param {Program} program
     * @param {(material: Material) => boolean} wanted
     */
    #drawSurfaces(looks, program, wanted) {
        const { gl, scene, lightmaps } = this;
        gl.enable(gl.DEPTH_TEST);
        gl.bindVertexArray(scene.vertexArray);
        for (const draw of scene.draws) {
            const material = looks.materials[draw.material];
            if (!wanted(material)) continue;
            const { emission, cutoff, transmission, blend } = material;
            program.use({
                lightmap: lightmaps.textures[draw.page] ?? lightmaps.blank,
                baseMap: scene.image(material.baseMap),
                emissionMap: scene.image(material.emissionMap),
                base: [...material.albedo, material.alpha],
                emission, cutoff, transmission, blend,
            });
            if (material.doubleSided) gl.disable(gl.CULL_FACE);
            else gl.enable(gl.CULL_FACE);
            gl.drawElements(gl.TRIANGLES, draw.count, gl.UNSIGNED_INT, 4 * draw.first);
        }
    }

    /**
     * In no order, and a little nearer, so that a decal shows on its wall.
     * @param {Looks} looks
     */
    #drawSeeThrough(looks) {
        const { gl, surfaceProgram } = this;
        gl.enable(gl.BLEND);
        gl.enable(gl.POLYGON_OFFSET_FILL);
        gl.polygonOffset(-1, -2);
        gl.depthMask(false);
        for (const filtering of [true, false]) {
            gl.blendFunc(filtering ? gl.ZERO : gl.ONE, filtering ? gl.SRC_COLOR : gl.ONE);
            surfaceProgram.use({ filtering });
            this.#drawSurfaces(looks, surfaceProgram, isSeeThrough);
        }
        gl.depthMask(true);
        gl.disable(gl.POLYGON_OFFSET_FILL);
        gl.disable(gl.BLEND);
    }

    /**
     * @param {number[]} window
     * @param {number} side
     * @returns {Sight[]}
     */
    #probe(window, side) {
        const { gl } = this;
        const { looks } = this.scene;
        if (!looks) return [];
        gl.bindFramebuffer(gl.FRAMEBUFFER, this.probeBuffer);
        gl.viewport(0, 0, side, side);
        gl.clearBufferuiv(gl.COLOR, 1, [0, 0, 0, 0]);
        gl.clearBufferfv(gl.DEPTH, 0, [1]);
        this.probeProgram.use({ ...this.#uniforms(looks), window });
        this.#drawSurfaces(looks, this.probeProgram, (material) => !isSeeThrough(material));
        const [lightWords, facts] = [gl.COLOR_ATTACHMENT0, gl.COLOR_ATTACHMENT1].map((attachment) => {
            const words = new Uint32Array(4 * side * side);
            gl.readBuffer(attachment);
            gl.readPixels(0, 0, side, side, gl.RGBA_INTEGER, gl.UNSIGNED_INT, words);
            return words;
        });
        const [light, depths] = [new Float32Array(lightWords.buffer), new Float32Array(facts.buffer)];
        const sights = [];
        for (let at = 0; at < facts.length; at += 4) {
            if (!facts[at + 3]) continue;
            const lux = [...light.subarray(at, at + 3)];
            sights.push({ lux, nits: light[at + 3], depth: depths[at], surface: facts[at + 1], ...texelFacts(facts[at + 2]) });
        }
        return sights;
    }
}
