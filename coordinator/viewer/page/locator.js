// Takes the camera to an object, a lamp or a point, and marks it in the picture.
import { diagonal, plus } from './camera.js';
import { fill, placeOverPicture } from './dom.js';

/** @import { Camera } from './camera.js' */
/** @import { NamedSurfaces, SceneInfo, Vector } from './link.js' */
/** @import { Renderer } from './renderer.js' */

/**
 * A place has surfaces, a point, or a point on surfaces.
 * @typedef {object} Place
 * @property {string} name
 * @property {NamedSurfaces} [surfaces]
 * @property {Vector} [point] In the space of the scene's file.
 */

const YAWS = 6;
const PITCHES = [-0.45, 0.3]; // radians
const NEARER = 0.4; // of the distance that shows all of it, for an object in a small room

/**
 * @param {NamedSurfaces} named
 * @param {number} count Of the scene's surfaces.
 */
function flagsOf({ surfaces }, count) {
    const flags = new Uint32Array(count);
    for (let i = 0; i < surfaces.length; i += 2) flags.fill(1, surfaces[i], surfaces[i + 1]);
    return flags;
}

/**
 * Returns the ball that the picture should hold. Round a point, that is a few dozen texels at most.
 * @param {Place} place
 * @param {SceneInfo} info
 */
function ballOf({ surfaces, point }, { origin, bounds, density }) {
    const whole = Math.max(diagonal(surfaces?.bounds ?? bounds) / 2, diagonal(bounds) * 1e-4);
    if (point) return { centre: point, radius: Math.min(whole, 24 / density, diagonal(bounds) / 20) };
    const [low, high] = surfaces?.bounds ?? bounds;
    return { centre: plus(plus(origin, low, 0.5), high, 0.5), radius: whole };
}

/**
 * Lists cameras all round a point, beginning with the given one's heading.
 * @param {Camera} camera
 * @param {Vector} centre
 * @param {number} reach
 */
function camerasRound(camera, centre, reach) {
    return PITCHES.flatMap((pitch) => Array.from({ length: YAWS }, (_, step) => {
        const other = Object.assign(camera.copy(), { pitch, yaw: camera.yaw + (2 * Math.PI * step) / YAWS, reach });
        other.position = plus(centre, other.axes().forward, -reach);
        return other;
    }));
}

export class Locator {
    /** @type {Vector | undefined} */
    #point;

    /**
     * @param {Renderer} renderer
     * @param {() => void} moved
     */
    constructor(renderer, moved) {
        this.renderer = renderer;
        this.moved = moved;
    }

    /** @param {Place} place */
    goTo(place) {
        const { camera, scene } = this.renderer;
        if (!scene.info) return;
        const flags = place.surfaces ? flagsOf(place.surfaces, scene.info.names.length) : null;
        Object.assign(camera, this.#bestCamera(ballOf(place, scene.info), flags));
        this.renderer.select(flags);
        this.#point = place.point;
        fill('pin-text', place.name);
        this.moved();
    }

    clear() {
        this.renderer.select(null);
        this.#point = undefined;
    }

    /** The pin shows through walls, as the stripes do. */
    showPin() {
        placeOverPicture('pin', this.#point ? this.renderer.camera.project(this.#point) : null);
    }

    /**
     * Tries cameras all round the ball, since walls may hide it from most sides. A later one must be clearly better.
     * @param {{centre: Vector, radius: number}} ball
     * @param {Uint32Array | null} flags
     */
    #bestCamera({ centre, radius }, flags) {
        const { camera } = this.renderer;
        const reach = (1.2 * radius) / Math.sin(Math.atan(Math.tan(camera.fov / 2) * Math.min(camera.aspect, 1)));
        let best = { camera, score: -1 };
        for (const nearness of [1, NEARER])
            for (const other of camerasRound(camera, centre, nearness * reach)) {
                const score = this.#visibility(other, flags) * nearness ** 3;
                if (score > 1.3 * best.score) best = { camera: other, score };
            }
        return best.camera;
    }

    /**
     * Returns how many of a grid of pixels see the surfaces. Without any, it is 1 if the camera sees its target.
     * @param {Camera} camera
     * @param {Uint32Array | null} flags
     */
    #visibility(camera, flags) {
        const viewpoint = { camera, mode: this.renderer.mode };
        if (flags) return this.renderer.readings(viewpoint).filter(({ surface }) => flags[surface]).length;
        return Number((this.renderer.readingAt(0, 0, viewpoint)?.depth ?? Infinity) > 0.8 * camera.reach);
    }
}
