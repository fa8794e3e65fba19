// Off-screen render targets.
import { Program } from './program.js';
import { PRINT_FRAGMENT, SCREEN_VERTEX } from './shaders.js';

export const READBACK_SIDE = 48;

/**
 * Attaches a new buffer to the framebuffer that is bound.
 * @param {WebGL2RenderingContext} gl
 * @param {number} attachment
 * @param {number} format
 * @param {{width: number, height: number, samples: number}} size
 */
function attachBuffer(gl, attachment, format, { width, height, samples }) {
    const buffer = gl.createRenderbuffer();
    gl.bindRenderbuffer(gl.RENDERBUFFER, buffer);
    gl.renderbufferStorageMultisample(gl.RENDERBUFFER, samples, format, width, height);
    gl.framebufferRenderbuffer(gl.FRAMEBUFFER, attachment, gl.RENDERBUFFER, buffer);
    return buffer;
}

/**
 * Two targets of four words a pixel, to be read back.
 * @param {WebGL2RenderingContext} gl
 */
export function createReadbackBuffer(gl) {
    const size = { width: READBACK_SIDE, height: READBACK_SIDE, samples: 0 };
    const framebuffer = gl.createFramebuffer();
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    attachBuffer(gl, gl.COLOR_ATTACHMENT0, gl.RGBA32UI, size);
    attachBuffer(gl, gl.COLOR_ATTACHMENT1, gl.RGBA32UI, size);
    attachBuffer(gl, gl.DEPTH_ATTACHMENT, gl.DEPTH_COMPONENT24, size);
    gl.drawBuffers([gl.COLOR_ATTACHMENT0, gl.COLOR_ATTACHMENT1]);
    return framebuffer;
}

/** A picture that blends glass and smooths edges in linear light, as a canvas does not. */
export class Film {
    #size = { width: 0, height: 0, samples: 4 };
    /** @type {WebGLRenderbuffer[]} */
    #buffers = [];

    /** @param {WebGL2RenderingContext} gl */
    constructor(gl) {
        this.gl = gl;
        this.exposed = gl.createFramebuffer();
        this.resolved = gl.createFramebuffer();
        this.image = gl.createTexture();
        this.program = new Program(gl, SCREEN_VERTEX, PRINT_FRAGMENT);
    }

    /** Makes it the target of later draws. */
    begin() {
        const { gl } = this;
        const { drawingBufferWidth: width, drawingBufferHeight: height } = gl;
        if (width !== this.#size.width || height !== this.#size.height) this.#resize(width, height);
        gl.bindFramebuffer(gl.FRAMEBUFFER, this.exposed);
        gl.viewport(0, 0, width, height);
        gl.clear(gl.DEPTH_BUFFER_BIT);
    }

    /** Copies it to the canvas. */
    print() {
        const { gl } = this;
        const { width, height } = this.#size;
        gl.bindFramebuffer(gl.DRAW_FRAMEBUFFER, this.resolved);
        gl.blitFramebuffer(0, 0, width, height, 0, 0, width, height, gl.COLOR_BUFFER_BIT, gl.NEAREST);
        gl.bindFramebuffer(gl.FRAMEBUFFER, null);
        this.program.cover({ image: this.image });
    }

    /**
     * @param {number} width
     * @param {number} height
     */
    #resize(width, height) {
        const { gl } = this;
        Object.assign(this.#size, { width, height });
        for (const buffer of this.#buffers) gl.deleteRenderbuffer(buffer);
        gl.bindFramebuffer(gl.FRAMEBUFFER, this.exposed);
        this.#buffers = [
            attachBuffer(gl, gl.COLOR_ATTACHMENT0, gl.SRGB8_ALPHA8, this.#size),
            attachBuffer(gl, gl.DEPTH_ATTACHMENT, gl.DEPTH_COMPONENT24, this.#size),
        ];
        gl.bindTexture(gl.TEXTURE_2D, this.image);
        gl.texImage2D(gl.TEXTURE_2D, 0, gl.SRGB8_ALPHA8, width, height, 0, gl.RGBA, gl.UNSIGNED_BYTE, null);
        gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
        gl.bindFramebuffer(gl.FRAMEBUFFER, this.resolved);
        gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, this.image, 0);
    }
}
