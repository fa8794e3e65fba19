// The part of TSL that three_shading.js uses, as a writer of GLSL. With it WebGLRenderer needs none of three.js's node
// system. An expression is a piece of source text, and a statement is added to the program that is being written.
import { UnsignedIntType } from 'three';

/** @typedef {{lines: string[], uniforms: Uniform[]}} Program */

/** @type {Program} */
let program;

/** @param {Expression | number} operand @returns {string} */
function code(operand) {
    if (typeof operand !== 'number') return operand.text;
    return `(${/[.e]/.test(String(operand)) ? operand : `${operand}.0`})`;
}

/** @param {string} name @param {string} [type] */
const caller = (name, type) => (/** @type {(Expression | number)[]} */ ...operands) =>
    new Expression(`${name}(${operands.map(code).join(', ')})`, type);

export class Expression {
    /** @param {string} source @param {string} [type] Known only after a constructor. */
    constructor(source, type) {
        this.source = source;
        this.type = type;
    }

    get text() {
        return this.source;
    }

    toVar() {
        if (!this.type) throw new Error(`The type of ${this.source} is not known.`);
        const name = `baked${program.lines.length}`;
        program.lines.push(`${this.type} ${name} = ${this.text};`);
        return new Expression(name, this.type);
    }

    /** @param {Expression} value */
    assign(value) {
        program.lines.push(`${this.text} = ${value.text};`);
    }

    /** @param {Expression} value */
    addAssign(value) {
        program.lines.push(`${this.text} += ${value.text};`);
    }

    negate() {
        return new Expression(`(-${this.text})`);
    }

    oneMinus() {
        return new Expression(`(1.0 - ${this.text})`);
    }
}

/** @param {string} name @param {(self: Expression, ...operands: (Expression | number)[]) => Expression} method */
function addMethod(name, method) {
    Object.defineProperty(Expression.prototype, name, {
        value(/** @type {(Expression | number)[]} */ ...operands) {
            return method(this, ...operands);
        },
    });
}

const OPERATORS = {
    add: '+', sub: '-', mul: '*', div: '/', bitAnd: '&', shiftRight: '>>',
    equal: '==', lessThan: '<', greaterThan: '>',
};
for (const [name, sign] of Object.entries(OPERATORS))
    addMethod(name, (left, right) => new Expression(`(${code(left)} ${sign} ${code(right)})`));
for (const name of 'abs acos ceil clamp dot exp2 floor fract length max min normalize pow reflect sqrt'.split(' '))
    addMethod(name, caller(name));
for (const swizzle of ['x', 'y', 'z', 'w', 'xyz'])
    Object.defineProperty(Expression.prototype, swizzle, {
        get() {
            return new Expression(`${this.text}.${swizzle}`);
        },
    });

/** It is declared in each program that uses it, and serves as three.js's own record of the uniform. */
class Uniform extends Expression {
    /** @param {any} value @param {string} type */
    constructor(value, type) {
        super('bakedUniform', type);
        this.value = value;
    }

    /** Names go by the order of use, so that materials which differ only in their values share one program. */
    get text() {
        if (!program.uniforms.includes(this)) program.uniforms.push(this);
        return this.source + program.uniforms.indexOf(this);
    }

    /** @param {() => unknown} get */
    onRenderUpdate(get) {
        return Object.defineProperty(this, 'value', { get });
    }

    /** @param {Expression} place */
    load(place) {
        return new Expression(`texelFetch(${this.text}, ${place.text}, 0)`);
    }

    /** @param {Expression} uv */
    sample(uv) {
        return Object.assign(caller('texture')(this, uv), {
            level: (/** @type {Expression} */ level) => caller('textureLod')(this, uv, level),
            grad: (/** @type {Expression[]} */ ...derivatives) => caller('textureGrad')(this, uv, ...derivatives),
        });
    }
}

/** @param {string} head @param {() => void} body */
function block(head, body) {
    program.lines.push(`${head} {`);
    body();
    program.lines.push('}');
}

export const glsl = {
    ...Object.fromEntries('float int uint ivec2 vec2 vec3 vec4'.split(' ').map((type) => [type, caller(type, type)])),
    ...Object.fromEntries('atan dFdx dFdy mix smoothstep step'.split(' ').map((name) => [name, caller(name)])),
    uniform: (/** @type {unknown} */ value, /** @type {string} */ type) => new Uniform(value, type),
    texture: (/** @type {import('three').Texture} */ texture) =>
        new Uniform(texture, texture.type === UnsignedIntType ? 'usampler2D' : 'sampler2D'),
    If: (/** @type {Expression} */ condition, /** @type {() => void} */ body) => block(`if (${condition.text})`, body),
    Break: () => program.lines.push('break;'),
    /** @param {number} count @param {(counter: {i: Expression}) => void} body */
    Loop(count, body) {
        const i = `baked${program.lines.length}`;
        block(`for (int ${i} = 0; ${i} < ${count}; ${i}++)`, () => body({ i: new Expression(i) }));
    },
};

/**
 * Writes the statements of a shader. `write` is given a function that returns those made since it was last called.
 * @template T @param {(take: () => string) => T} write
 */
export function writeGlsl(write) {
    program = { lines: [], uniforms: [] };
    let taken = 0;
    const parts = write(() => program.lines.slice(taken, (taken = program.lines.length)).join('\n'));
    const { uniforms } = program;
    return {
        parts,
        uniforms: Object.fromEntries(uniforms.map((uniform) => [uniform.text, uniform])),
        declarations: uniforms.map(({ type, text }) => `uniform highp ${type} ${text};`).join('\n'),
    };
}
