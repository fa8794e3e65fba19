// Compiles WebGL programs and sets their uniforms.
/** @typedef {Record<string, number | boolean | number[] | WebGLTexture>} Uniforms */

/** A pair of shaders, whose uniforms are set by name. */
export class Program {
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
        if (!gl.getProgramParameter(this.handle, gl.LINK_STATUS))
            throw new Error(gl.getProgramInfoLog(this.handle) ?? '');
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

    /** @param {Uniforms} values Those that the program does not have are ignored. */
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
     * Draws over the whole target.
     * @param {Uniforms} values
     */
    cover(values) {
        const { gl } = this;
        this.use(values);
        gl.disable(gl.DEPTH_TEST);
        gl.bindVertexArray(null);
        gl.drawArrays(gl.TRIANGLES, 0, 3);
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
