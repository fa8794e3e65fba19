// Mouse and keyboard input for the camera.
/** @import { Camera } from './camera.js' */
/** @import { Vector } from './link.js' */

const RADIANS_A_PIXEL = 0.004;
const CLICK_PIXELS = 4;

// In scene sizes: the wheel and the keys never slow to nothing, and the scene never shrinks to nothing.
const LEAST_REACH = 0.02;
const MOST_REACH = 10;

/** @type {Record<string, Vector>} By place on the keyboard, whatever its letters. */
const FLIGHT_KEYS = {
    KeyW: [0, 0, 1], KeyS: [0, 0, -1], KeyA: [-1, 0, 0], KeyD: [1, 0, 0], KeyE: [0, 1, 0], KeyQ: [0, -1, 0],
};

/**
 * Places in the picture run from -1 to 1, with y up.
 * @typedef {object} Listener
 * @property {() => void} moved
 * @property {(x: number, y: number) => void} clicked
 * @property {(x: number, y: number) => void} doubleClicked
 */

/** Mouse and keys for the camera. */
export class Controls {
    sceneSize = 1;
    /** @type {Set<string>} */
    #held = new Set();
    #hurried = false;
    /** @type {{x: number, y: number, travel: number} | null} */
    #drag = null;

    /**
     * @param {HTMLCanvasElement} canvas
     * @param {Camera} camera
     * @param {Listener} listener
     */
    constructor(canvas, camera, listener) {
        this.canvas = canvas;
        this.camera = camera;
        this.listener = listener;
        canvas.addEventListener('contextmenu', (event) => event.preventDefault());
        canvas.addEventListener('pointerdown', (event) => this.#press(event));
        canvas.addEventListener('pointermove', (event) => this.#pull(event));
        canvas.addEventListener('pointerup', (event) => this.#release(event));
        canvas.addEventListener('pointercancel', () => (this.#drag = null));
        canvas.addEventListener('dblclick', (event) => listener.doubleClicked(...this.#placeOf(event)));
        canvas.addEventListener('wheel', (event) => this.#approach(event), { passive: false });
        addEventListener('keydown', (event) => this.#key(event));
        addEventListener('keyup', (event) => this.#key(event));
        addEventListener('blur', () => this.#held.clear());
    }

    /** @param {number} seconds Since the last frame. */
    fly(seconds) {
        const distance = seconds * this.camera.reach * (this.#hurried ? 2.5 : 0.6);
        for (const code of this.#held) {
            const [right, up, forward] = FLIGHT_KEYS[code];
            this.camera.move([right * distance, up * distance, forward * distance]);
            this.listener.moved();
        }
    }

    /**
     * @param {MouseEvent} event
     * @returns {[number, number]}
     */
    #placeOf({ offsetX, offsetY }) {
        return [(2 * offsetX) / this.canvas.clientWidth - 1, 1 - (2 * offsetY) / this.canvas.clientHeight];
    }

    /** @param {PointerEvent} event */
    #press(event) {
        this.canvas.setPointerCapture(event.pointerId);
        this.#drag = { x: event.clientX, y: event.clientY, travel: 0 };
    }

    /** @param {PointerEvent} event */
    #pull(event) {
        if (!this.#drag) return;
        const [right, up] = [event.clientX - this.#drag.x, this.#drag.y - event.clientY];
        this.#drag = { x: event.clientX, y: event.clientY, travel: this.#drag.travel + Math.hypot(right, up) };
        if (this.#drag.travel < CLICK_PIXELS) return;
        const { camera } = this;
        const unitsAPixel = (2 * camera.reach * Math.tan(camera.fov / 2)) / this.canvas.clientHeight;
        if (event.buttons & 2) camera.look(right * RADIANS_A_PIXEL, up * RADIANS_A_PIXEL);
        else if (event.buttons & 4 || event.shiftKey) camera.move([-right * unitsAPixel, -up * unitsAPixel, 0]);
        else camera.orbit(right * RADIANS_A_PIXEL, up * RADIANS_A_PIXEL);
        this.listener.moved();
    }

    /** @param {PointerEvent} event */
    #release(event) {
        if (event.button === 0 && this.#drag && this.#drag.travel < CLICK_PIXELS)
            this.listener.clicked(...this.#placeOf(event));
        this.#drag = null;
    }

    /** @param {WheelEvent} event */
    #approach(event) {
        event.preventDefault();
        const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
        const { camera, sceneSize } = this;
        const wanted = camera.reach * Math.exp(Math.max(-0.5, Math.min(pixels / 800, 0.5)));
        const reach = Math.min(wanted, Math.max(camera.reach, MOST_REACH * sceneSize));
        camera.move([0, 0, camera.reach - reach]);
        camera.reach = Math.max(reach, LEAST_REACH * sceneSize);
        this.listener.moved();
    }

    /** @param {KeyboardEvent} event */
    #key(event) {
        this.#hurried = event.shiftKey;
        if (event.type === 'keyup') this.#held.delete(event.code);
        else if (event.code in FLIGHT_KEYS && isShortcut(event)) this.#held.add(event.code);
    }
}

/**
 * Whether a key is meant for the picture, and not for a field or the browser.
 * @param {KeyboardEvent} event
 */
export function isShortcut({ target, ctrlKey, metaKey, altKey }) {
    const typing = target instanceof HTMLInputElement && (target.type === 'text' || target.type === 'search');
    return !(ctrlKey || metaKey || altKey || typing);
}
