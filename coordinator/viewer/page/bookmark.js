// Keeps the camera, the mode and the like after the # of the page's address, so that a reload brings them back.
import { MODES } from './modes.js';

/** @import { Vector, View } from './link.js' */
/** @import { Mode } from './modes.js' */

/**
 * @typedef {object} Bookmark
 * @property {Mode} mode
 * @property {Omit<View, 'aspect'> | null} view
 * @property {number} exposure 0 if it is automatic.
 * @property {boolean} steering
 */

/**
 * @param {string | null} text
 * @returns {Bookmark['view']}
 */
function parseView(text) {
    const numbers = (text ?? '').split(',').map(Number);
    const [position, target] = /** @type {Vector[]} */ ([numbers.slice(0, 3), numbers.slice(3, 6)]);
    const fov = numbers[6];
    const sound = numbers.every(Number.isFinite) && fov > 0 && fov < Math.PI && String(position) !== String(target);
    return sound ? { position, target, fov } : null;
}

/** @returns {Bookmark} */
export function readBookmark() {
    const fields = new URLSearchParams(location.hash.slice(1));
    return {
        mode: MODES.find(({ name }) => name === fields.get('mode')) ?? MODES[0],
        view: parseView(fields.get('view')),
        exposure: Number(fields.get('exposure')),
        steering: fields.get('steering') !== 'off',
    };
}

/** @param {Bookmark} bookmark */
export function writeBookmark({ mode, view, exposure, steering }) {
    const fields = [`mode=${mode.name}`];
    /** @param {number[]} numbers */
    const list = (...numbers) => numbers.map((number) => encodeURIComponent(Number(number.toPrecision(10))));
    if (view) fields.push(`view=${list(...view.position, ...view.target, view.fov)}`);
    if (exposure) fields.push(`exposure=${list(exposure)}`);
    if (!steering) fields.push('steering=off');
    const hash = `#${fields.join('&')}`;
    if (hash !== location.hash) history.replaceState(null, '', hash);
}
