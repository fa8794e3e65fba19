// The light meter, which measures a point that was clicked and follows its light from then on.
import { distance, plus } from './camera.js';
import { element, fill, fillList, percent, placeOverPicture, rounded, whole } from './dom.js';

/** @import { SceneInfo, Vector } from './link.js' */
/** @import { Reading, Renderer, Viewpoint } from './renderer.js' */

const SAME_POINT = 0.01; // of its depth

/**
 * Returns what a viewpoint sees at a place in its picture, and where that is.
 * @param {Renderer} renderer
 * @param {{x: number, y: number}} place
 * @param {Viewpoint} viewpoint
 */
export function pick(renderer, { x, y }, viewpoint = renderer) {
    const { camera } = viewpoint;
    const reading = renderer.readingAt(x, y, viewpoint);
    return reading ? { reading, point: plus(camera.position, camera.through(x, y), reading.depth) } : null;
}

/** @param {Reading} reading */
function headline({ lit, byProbes, mapped, lux: [red, green, blue] }) {
    if (lit || byProbes) return `${rounded(0.2126 * red + 0.7152 * green + 0.0722 * blue)} lux`;
    return mapped ? 'Not baked yet' : 'No lightmap';
}

/** @param {Reading} reading */
function remark({ lit, outdated, byProbes, buried, back }) {
    if (lit && outdated) return 'This is from before the last edit. The new light has not reached this point yet.';
    if (byProbes) return 'This object has no lightmap, so its light is from the probes.';
    if (back) return 'This is the back of a face. The reading is that of its front.';
    return buried ? 'This texel is inside a solid, so it takes its light from its neighbours.' : '';
}

/**
 * Finished lightmaps keep the error of this mix alone.
 * @param {SceneInfo} info
 */
function showsFirstMix({ scenarios, groups }) {
    return scenarios[0]?.shown ?? groups.every(({ factor }) => factor.every((value) => value === 1));
}

/**
 * A texel keeps only the logarithm of its samples, in steps of 9%.
 * @param {Reading} reading
 * @param {SceneInfo} info
 */
function details({ surface, lit, outdated, byProbes, lux, samples, error }, info) {
    const exact = samples < 12 || Number.isInteger(Math.log2(samples));
    const most = info.groups.length > 1 ? Infinity : info.samples;
    const sampled = samples > 0 && !outdated;
    return {
        Object: info.names[surface],
        ...((lit || byProbes) && { RGB: lux.map(rounded).join('  ·  ') }),
        ...(sampled && { Samples: exact ? whole(samples) : `about ${whole(Math.min(samples, most))}` }),
        ...(sampled && showsFirstMix(info) && { Error: error < 1e-4 ? 'under 0.01%' : percent(error) }),
    };
}

export class Meter {
    /** @type {{point: Vector, viewpoint: Viewpoint} | null} The viewpoint is the one that it was clicked from. */
    #measured = null;

    /** @param {Renderer} renderer */
    constructor(renderer) {
        this.renderer = renderer;
    }

    /** @param {{x: number, y: number} | null} place In the picture. The sky or null ends the measuring. */
    measure(place) {
        const { camera, mode } = this.renderer;
        const hit = place && pick(this.renderer, place);
        this.#measured = hit && { point: hit.point, viewpoint: { camera: camera.copy(), mode } };
        this.#show(hit?.reading, 'Click a surface to measure it.');
    }

    /** Reads the point again from where it was clicked, so it does not matter where the camera is now. */
    update() {
        if (!this.#measured) return;
        const { viewpoint } = this.#measured;
        const { camera } = this.renderer;
        const reading = this.#readingFrom(viewpoint) ?? this.#readingFrom({ ...viewpoint, camera });
        this.#show(reading, 'An edit has moved or covered that surface. Click a surface to measure it.');
    }

    /** The marker is hidden while something else is in front of its point. */
    showMarker() {
        const { camera } = this.renderer;
        const measured = this.#measured;
        const visible = measured && this.#readingFrom({ ...measured.viewpoint, camera });
        placeOverPicture('marker', visible ? camera.project(measured.point) : null);
    }

    /**
     * Returns the point's reading, if the viewpoint sees it.
     * @param {Viewpoint} viewpoint
     */
    #readingFrom(viewpoint) {
        const point = this.#measured?.point;
        const place = point && viewpoint.camera.project(point);
        if (!place || Math.max(Math.abs(place.x), Math.abs(place.y)) > 1) return undefined;
        const hit = pick(this.renderer, place, viewpoint);
        return hit && distance(hit.point, point) < SAME_POINT * hit.reading.depth ? hit.reading : undefined;
    }

    /**
     * @param {Reading | undefined} reading
     * @param {string} otherwise
     */
    #show(reading, otherwise) {
        const { info } = this.renderer.scene;
        const outdated = Boolean(reading?.lit && reading.outdated);
        const text = reading ? `${headline(reading)}${outdated ? ' (old)' : ''}` : '';
        const inErrorMode = this.renderer.mode.name === 'error' && reading?.samples && !outdated;
        fill('lux', text);
        element('lux').classList.toggle('quiet', outdated);
        fill('marker-text', inErrorMode ? `error ${percent(reading.error)}` : text);
        fill('meter-hint', reading ? remark(reading) : otherwise);
        fillList('reading', reading && info ? details(reading, info) : {});
    }
}
