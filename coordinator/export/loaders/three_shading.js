// The shading of baked light, for both of three.js's renderers. It is written in TSL, three.js's shading language,
// which each function takes as `t`. That is three.js's own TSL for WebGPURenderer, and three_glsl.js for WebGLRenderer,
// so only what that file has may be used here. In particular, `toVar` must follow a constructor, which gives the type.

/**
 * @typedef {any} Node An expression in a shader.
 * @typedef {any} Tsl
 * @typedef {{position: Node, normal: Node, faceNormal: Node, view: Node, roughness: Node}} Surface In world space.
 *     `faceNormal` is the normal before any normal map, and `view` points to the eye.
 * @typedef {{light: Node, direction?: Node, mask?: Node, cubicSize?: number[]}} PageNodes The textures of a page, and
 *     its size if it is filtered bicubically.
 * @typedef {{cells: Node, light: Node, low: number[], side: number}} VolumeNodes
 * @typedef {{atlas: Node, table: Node, roomCount: number, height: number, lastLevel: number}} ReflectionNodes
 * @typedef {object} Source What lights a material. Without a page, a volume or a probe, the reflections do.
 * @property {Node} toLevel From world space to the level's.
 * @property {Node} toWorld
 * @property {Map<import('three').Light, number>} lamps The role of each of the level's lamps.
 * @property {ReflectionNodes} [reflections]
 * @property {PageNodes} [page]
 * @property {VolumeNodes} [volume]
 * @property {Node[]} [probe] Nine coefficients.
 * @typedef {object} Light The baked light at a pixel.
 * @property {Node} irradiance
 * @property {Node} ambient The part of it that gives no highlight.
 * @property {Node} mask
 * @property {{direction: Node, colour: Node}} [highlight] A lamp that stands in for the rest. It is in world space.
 * @property {Surface} surface In the level's space.
 */

/** The role of a mixed lamp is its channel of the shadowmask. These are the other roles. */
export const BAKED = -1, REAL_TIME = -2;

/** The width of the textures that hold arrays. */
export const TABLE_WIDTH = 2048;

/** A probe's entries in a volume's `light` are its nine coefficients, and then its shadowmask. */
export const PROBE_ENTRIES = 10;

/** The table of rooms has a row for each room, and then one for the sky. These are its columns. */
export const ROOM = { low: 0, high: 1, position: 2, tint: 3, width: 4 };

/** @param {Tsl} t @param {Node} colour */
const mean = (t, colour) => colour.dot(t.vec3(1 / 3));

/** @param {Tsl} t @param {Node} matrix @param {Node} direction */
const turned = (t, matrix, direction) => t.vec3(matrix.mul(t.vec4(direction, 0)).xyz.normalize()).toVar();

/**
 * Radiance in spherical harmonics, under the cosine lobe about a normal (Ramamoorthi and Hanrahan 2001).
 * @param {Tsl} t @param {(term: number) => Node} coefficient @param {Node} normal
 */
function harmonicIrradiance(t, coefficient, { x, y, z }) {
    const factors = [
        t.float(0.886227), y.mul(1.023327), z.mul(1.023327), x.mul(1.023327), x.mul(y).mul(0.858086),
        y.mul(z).mul(0.858086), z.mul(z).mul(3).sub(1).mul(0.247708), x.mul(z).mul(0.858086),
        x.mul(x).sub(y.mul(y)).mul(0.429043),
    ];
    return factors.map((factor, term) => coefficient(term).mul(factor)).reduce((sum, part) => sum.add(part));
}

/** @param {Tsl} t @param {Node} table @param {Node} index */
function tableEntry(t, table, index) {
    return table.load(t.ivec2(t.int(index.bitAnd(t.uint(TABLE_WIDTH - 1))), t.int(index.div(t.uint(TABLE_WIDTH)))));
}

/**
 * Finds a point's leaf in the octree, and blends those of its corners that the point's voxel sees. A cell has 25 words:
 * its first child, its eight probes, and a byte for each of 4 x 4 x 4 voxels.
 * @param {Tsl} t @param {VolumeNodes} volume @param {Surface} surface
 */
function volumeLight(t, { cells, light, low, side }, { position, normal }) {
    const at = t.vec3(position.sub(t.vec3(...low)).div(side).clamp(0, 0.9999999)).toVar();
    const cell = t.uint(0).toVar();
    /** @param {Node} index */
    const word = (index) => t.uint(tableEntry(t, cells, cell.mul(t.uint(25)).add(index)).x).toVar();
    t.Loop(24, () => {
        const child = word(t.uint(0));
        t.If(child.equal(t.uint(0)), () => void t.Break());
        const upper = t.vec3(t.step(t.vec3(0.5), at)).toVar();
        cell.assign(child.add(t.uint(upper.dot(t.vec3(1, 2, 4)))));
        at.assign(at.mul(2).sub(upper));
    });
    const voxel = t.vec3(at.mul(4).floor()).toVar();
    const seen = t.uint(word(t.uint(voxel.dot(t.vec3(0, 1, 4)).add(9))).shiftRight(t.uint(voxel.x.mul(8)))).toVar();
    const [sum, mask] = [t.vec4(0).toVar(), t.vec4(0).toVar()];
    t.Loop(8, (/** @type {{i: Node}} */ { i }) => {
        const corner = t.uint(t.uint(i).bitAnd(t.uint(7))).toVar();
        /** @param {Node} bits @param {Node} place */
        const bit = (bits, place) => t.float(bits.shiftRight(place).bitAnd(t.uint(1)));
        t.If(bit(seen, corner).greaterThan(0), () => {
            const upper = t.vec3(...[0, 1, 2].map((axis) => bit(corner, t.uint(axis))));
            const shares = t.vec3(t.mix(at.oneMinus(), at, upper)).toVar();
            const first = t.uint(word(corner.add(t.uint(1))).mul(t.uint(PROBE_ENTRIES))).toVar();
            const irradiance =
                harmonicIrradiance(t, (term) => tableEntry(t, light, first.add(t.uint(term))).xyz, normal);
            const weight = t.float(shares.x.mul(shares.y).mul(shares.z).add(1e-4)).toVar();
            sum.addAssign(t.vec4(irradiance.max(0), 1).mul(weight));
            mask.addAssign(tableEntry(t, light, first.add(t.uint(PROBE_ENTRIES - 1))).mul(weight));
        });
    });
    return { irradiance: sum.xyz.div(sum.w.max(1e-9)), mask: t.vec4(mask.div(sum.w.max(1e-9))).toVar() };
}

/**
 * Splits a texel's light into an even ambient light and one lamp, which together have its mean direction. Even light
 * has a mean direction of 2/3 of the normal, and a lamp has a unit vector, so the lamp's share solves a quadratic.
 * @param {Tsl} t @param {Node} meanDirection @param {Node} normal
 */
function dominantLamp(t, meanDirection, normal) {
    const inFront = meanDirection.sub(normal.mul(meanDirection.dot(normal).min(0).mul(2))); // mirrored on a back face
    const excess = t.vec3(inFront.sub(normal.mul(2 / 3))).toVar();
    const rise = t.float(excess.dot(normal).mul(1.2)).toVar();
    const share = t.float(rise.add(rise.mul(rise).add(excess.dot(excess).mul(1.8)).sqrt()).clamp(0, 1)).toVar();
    return { share, direction: t.vec3(excess.add(normal.mul(share.mul(2 / 3).add(1e-5))).normalize()).toVar() };
}

/**
 * How far a surface takes its gloss from the directional layer. On a smooth one the stand-in lamp would show as a spot
 * that is not there, so it keeps to reflections.
 * @param {Tsl} t @param {Node} roughness
 */
const bluntness = (t, roughness) => t.smoothstep(0.15, 0.45, roughness);

/**
 * Applies the directional layer. Where the normal is the face's own, the irradiance stays as it was baked.
 * @param {Tsl} t @param {Source} source @param {Light} light @param {Node} directional The texel of that layer.
 * @returns {Light}
 */
function directed(t, source, light, directional) {
    const { irradiance, surface: { normal, faceNormal, roughness } } = light;
    const meanDirection = t.vec3(directional.div(mean(t, irradiance).max(1e-12))).toVar();
    const { share, direction } = dominantLamp(t, meanDirection, faceNormal);
    const cosine = t.float(direction.dot(faceNormal).max(0)).toVar();
    const colour = t.vec3(irradiance.mul(share.div(cosine.max(0.15)))).toVar();
    const hasOwnHighlights = [...source.lamps.values()].includes(BAKED);
    return {
        ...light,
        irradiance: t.vec3(irradiance.add(colour.mul(direction.dot(normal).max(0).sub(cosine)))).toVar(),
        ambient: irradiance.mul(share.oneMinus()),
        highlight: hasOwnHighlights ? undefined
            : { direction: turned(t, source.toWorld, direction), colour: colour.mul(bluntness(t, roughness)) },
    };
}

/** @param {Tsl} t @param {ReflectionNodes} reflections @param {Node} row @param {number} column */
const roomEntry = (t, { table }, row, column) => t.vec3(table.load(t.ivec2(t.int(column), t.int(row))).xyz).toVar();

/**
 * Returns the row of the room that a pixel is in, or the sky's. The point is first moved off its surface, so that each
 * side of a wall gets the room that it faces.
 * @param {Tsl} t @param {ReflectionNodes} reflections @param {Surface} surface
 */
function findRoom(t, reflections, { position, faceNormal }) {
    const row = t.float(reflections.roomCount).toVar();
    const nearest = t.float(0.9).toVar();
    t.Loop(reflections.roomCount, (/** @type {{i: Node}} */ { i }) => {
        const [low, high] = [ROOM.low, ROOM.high].map((column) => roomEntry(t, reflections, i, column));
        const sides = t.vec3(high.sub(low)).toVar();
        const margin = t.float(sides.x.min(sides.y).min(sides.z).mul(0.1)).toVar();
        const point = t.vec3(position.add(faceNormal.mul(margin))).toVar();
        const outside = t.float(low.sub(point).max(point.sub(high)).max(0).length().div(margin)).toVar();
        t.If(outside.lessThan(nearest), () => {
            nearest.assign(outside);
            row.assign(t.float(i));
        });
    });
    return row;
}

/**
 * Reads one of the equirectangular images that lie below one another in the atlas. Its mip levels are prefiltered.
 * @param {Tsl} t @param {ReflectionNodes} reflections @param {Node} row @param {Node} direction @param {Node} roughness
 */
function prefiltered(t, reflections, row, direction, roughness) {
    const { atlas, roomCount, height, lastLevel } = reflections;
    const { x, y, z } = t.vec3(direction.normalize()).toVar();
    const level = t.float(roughness.mul(t.float(2).sub(roughness)).mul(lastLevel)).toVar();
    const edge = t.float(level.ceil().exp2().mul(0.5 / height)).toVar();
    const down = y.clamp(-1, 1).acos().div(Math.PI).clamp(edge, edge.oneMinus());
    const uv = t.vec2(t.atan(x, z.negate().add(1e-9)).div(2 * Math.PI).add(0.5), row.add(down).div(roomCount + 1));
    return atlas.sample(uv).level(level).xyz.mul(roomEntry(t, reflections, row, ROOM.tint));
}

/**
 * Returns the direction from a room's probe to where a ray leaves the room's box.
 * @param {Tsl} t @param {ReflectionNodes} reflections @param {Node} row @param {Node} origin @param {Node} direction
 */
function boxProjected(t, reflections, row, origin, direction) {
    const [low, high, centre] =
        [ROOM.low, ROOM.high, ROOM.position].map((column) => roomEntry(t, reflections, row, column));
    const start = t.vec3(origin.clamp(low, high)).toVar();
    const walls = t.mix(low, high, t.step(t.vec3(0), direction));
    const { x, y, z } = t.vec3(walls.sub(start).abs().div(direction.abs().max(1e-6))).toVar();
    return start.add(direction.mul(x.min(y).min(z))).sub(centre);
}

/**
 * Returns a function that gives the radiance which a layer of the surface reflects. `given` is what the application's
 * own lights and environment map offer. With `hasEnvironment`, it takes the place of the baked sky.
 * @param {Tsl} t @param {Source} source @param {Light} light @param {boolean} hasEnvironment
 * @returns {(given: Node, worldNormal: Node, roughness: Node) => Node}
 */
export function reflector(t, { reflections, toLevel }, { surface, irradiance, ambient }, hasEnvironment) {
    if (!reflections) return (given) => given;
    const row = findRoom(t, reflections, surface);
    const indoors = t.float(t.step(row, t.float(reflections.roomCount - 0.5))).toVar();
    const roughest = prefiltered(t, reflections, row, surface.normal, t.float(1));
    const expected = t.float(mean(t, roughest).mul(Math.PI).max(1e-12)).toVar();
    return (given, worldNormal, roughness) => {
        const normal = turned(t, toLevel, worldNormal);
        const lobe = t.vec3(t.mix(surface.view.negate().reflect(normal), normal, roughness.pow(4)).normalize()).toVar();
        const direction = t.mix(lobe, boxProjected(t, reflections, row, surface.position, lobe).normalize(), indoors);
        // A place that gets less light than the probe does is hidden from some of what the probe sees.
        const available = mean(t, t.mix(irradiance.mul(8), ambient, bluntness(t, roughness)));
        const baked = prefiltered(t, reflections, row, direction, roughness).mul(available.div(expected).min(1));
        return hasEnvironment ? t.mix(given, baked, indoors) : baked.add(given);
    };
}

/** @param {Tsl} t @param {Source} source @param {Surface} surface */
function unmappedIrradiance(t, { probe, reflections }, surface) {
    if (probe) return harmonicIrradiance(t, (term) => probe[term], surface.normal).max(0);
    if (!reflections) return t.vec3(0);
    return prefiltered(t, reflections, findRoom(t, reflections, surface), surface.normal, t.float(1)).mul(Math.PI);
}

/**
 * Returns four bilinear lookups that add up to a cubic B-spline (Sigg and Hadwiger 2005). They draw together as texels
 * become smaller than pixels, since a mipmap has less padding.
 * @param {Tsl} t @param {Node} uv @param {Node[]} derivatives @param {number[]} size
 */
function cubicTaps(t, uv, derivatives, size) {
    const texels = t.vec2(...size);
    const [across, down] = derivatives.map((derivative) => derivative.mul(texels).length());
    const spread = t.vec2(t.vec2(across.max(down).oneMinus().mul(4).clamp(0, 1)).div(texels)).toVar();
    const after = t.vec2(uv.mul(texels).sub(0.5).fract()).toVar();
    const [low, high] = [after, after.oneMinus()].map((distance) => {
        const cubed = (/** @type {Node} */ value) => value.mul(value).mul(value);
        const outer = t.vec2(cubed(distance.oneMinus()).div(6)).toVar();
        const weight = t.vec2(cubed(distance.oneMinus().add(1)).div(6).sub(outer.mul(3))).toVar();
        return { weight, reach: t.vec2(distance.add(outer.div(weight)).mul(spread)).toVar() };
    });
    const sides = [{ weight: low.weight, at: uv.sub(low.reach) }, { weight: high.weight, at: uv.add(high.reach) }];
    return sides.flatMap((row) => sides.map((column) =>
        ({ uv: t.vec2(column.at.x, row.at.y), weight: column.weight.x.mul(row.weight.y) })));
}

/**
 * @param {Tsl} t @param {Source} source @param {Surface} inWorld
 * @param {{centroid: Node, centre: Node}} uv The place on the page. Under multisampling, a pixel's centre can lie off
 *     the triangle and so off the chart. The centroid cannot, but only the centre has smooth derivatives.
 * @returns {Light}
 */
export function bakedLight(t, source, inWorld, uv) {
    const { toLevel, page } = source;
    const surface = {
        position: t.vec3(toLevel.mul(t.vec4(inWorld.position, 1)).xyz).toVar(),
        normal: turned(t, toLevel, inWorld.normal),
        faceNormal: turned(t, toLevel, inWorld.faceNormal),
        view: turned(t, toLevel, inWorld.view),
        roughness: inWorld.roughness,
    };
    const derivatives = [t.dFdx(uv.centre), t.dFdy(uv.centre)];
    const taps = page?.cubicSize ? cubicTaps(t, uv.centroid, derivatives, page.cubicSize)
        : [{ uv: uv.centroid, weight: 1 }];
    /** @param {Node} texture */
    const texel = (texture) => t.vec4(taps.map((tap) => texture.sample(tap.uv).grad(...derivatives).mul(tap.weight))
        .reduce((sum, part) => sum.add(part))).toVar();
    const found = source.volume ? volumeLight(t, source.volume, surface) : {
        irradiance: page ? texel(page.light).xyz : unmappedIrradiance(t, source, surface),
        mask: page?.mask ? texel(page.mask) : t.vec4(1),
    };
    const irradiance = t.vec3(found.irradiance).toVar();
    const light = { irradiance, ambient: irradiance, mask: found.mask, surface };
    return page?.direction ? directed(t, source, light, texel(page.direction).xyz) : light;
}

/**
 * The factor from three.js's falloff to glTF's, which the bake uses. three.js squares the window at a lamp's range.
 * @param {Tsl} t @param {Node} distance @param {Node} range 0 if it has none.
 */
export function rangeCorrection(t, distance, range) {
    const window = distance.div(range.max(1e-9)).min(1).pow(4).oneMinus().max(1e-3);
    return t.mix(t.float(1), t.float(1).div(window), t.step(t.float(1e-9), range));
}

/**
 * The same for a spot's cone, where three.js has a smoothstep and glTF a square.
 * @param {Tsl} t @param {Node} cosine @param {Node} outerCosine @param {Node} innerCosine
 */
export function coneCorrection(t, cosine, outerCosine, innerCosine) {
    const ramp = cosine.sub(outerCosine).div(innerCosine.sub(outerCosine).max(1e-6)).clamp(0, 1);
    return t.float(1).div(t.float(3).sub(ramp.mul(2)));
}

/**
 * Returns the colour with which a lamp reaches a pixel, and the share of its diffuse light that counts. A lamp whose
 * light is baked gives a highlight alone, and only where the baked light is strong enough to include it.
 * @param {Tsl} t @param {Light} light
 * @param {{role: Node, colour: Node, cosine: Node, correction: Node}} lamp
 */
export function lampLight(t, { irradiance, mask }, { role, colour, cosine, correction }) {
    const channel = t.step(t.vec4(0, 1, 2, 3).sub(role).abs(), t.vec4(0.5));
    const isOurs = t.step(t.float(BAKED), role);
    const isMixed = t.step(t.float(0), role);
    const isBaked = t.float(isOurs.sub(isMixed)).toVar();
    const unshadowed = t.vec3(colour.mul(t.mix(t.float(1), correction, isOurs))).toVar();
    const claimed = mean(t, unshadowed).mul(cosine).max(1e-12);
    const evidence = mean(t, irradiance).mul(1.25).div(claimed).clamp(1e-9, 1).pow(2);
    const visibility = t.mix(t.mix(t.float(1), mask.dot(channel), isMixed), evidence, isBaked);
    return { colour: t.vec3(unshadowed.mul(visibility)).toVar(), diffuseShare: isBaked.oneMinus() };
}

/**
 * What a light group adds to a page: its light if it is given one image, and its directional layer if three.
 * @param {Tsl} t @param {Node[]} images @param {Node} factor @param {Node} uv
 */
export function groupTexel(t, images, factor, uv) {
    const colours = images.map((image) => image.sample(uv).xyz.mul(factor));
    const texel = colours.length === 1 ? colours[0] : t.vec3(...colours.map((colour) => mean(t, colour)));
    return t.vec4(texel.clamp(-65000, 65000), 0);
}
