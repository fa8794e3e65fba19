// What the picture can show, with the words and colours that explain it. The shaders use the same colours.
import { compact, percent, whole } from './dom.js';

/** @import { SceneInfo } from './link.js' */

/**
 * A logarithmic scale of colours.
 * @typedef {object} Scale
 * @property {number} low
 * @property {number} high
 * @property {number[]} ticks
 * @property {(value: number) => string} format
 * @property {{value: number, text: string} | null} goal What the job asks for.
 */

/**
 * @typedef {object} Mode
 * @property {string} name
 * @property {string} label
 * @property {(info: SceneInfo) => string} caption
 * @property {[string, string][]} swatches Each special colour, and what it means.
 * @property {boolean} [falseColours] Whether it shows something other than light.
 * @property {(info: SceneInfo) => Scale} [scale]
 */

export const RAMP = ['#34309c', '#2a7de1', '#22c7c0', '#63d445', '#f7df3a', '#f47c1c', '#cc1f4a'];

export const COLOURS = {
    CLAY: '#7c8490',
    NO_SAMPLES: '#484848',
    NO_LIGHTMAP: '#c4c4c4',
    FRONT: '#c4c4c4',
    HIDDEN_BACK: '#f0342c',
    SHARED_BACK: '#3f8cf2',
    BURIED_PROBE: '#f0342c',
    SELECTED: '#ffb84d',
};

/** @type {[string, string][]} */
const OF_LIGHT = [[COLOURS.CLAY, 'No baked light, or old light from before an edit']];

/** @type {[string, string][]} */
const OF_SCALES = [[COLOURS.NO_SAMPLES, 'No samples'], [COLOURS.NO_LIGHTMAP, 'No lightmap']];

/**
 * @param {SceneInfo} info
 * @returns {Scale}
 */
function errorScale({ targetError }) {
    const goal = targetError ? { value: targetError, text: `target ${percent(targetError)}` } : null;
    return { low: 0.001, high: 1, ticks: [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1], format: percent, goal };
}

/**
 * Light groups share twice the job's samples.
 * @param {SceneInfo} info
 * @returns {Scale}
 */
function samplesScale({ samples, groups }) {
    const top = Math.max(Math.ceil(Math.log2(samples)) + (groups.length > 1 ? 1 : 0), 2);
    const bottom = Math.min(top - 2, 4);
    const stride = Math.ceil((top - bottom) / 6);
    const ticks = [];
    for (let power = top; power >= bottom; power -= stride) ticks.unshift(2 ** power);
    const goal = { value: samples, text: `job: ${whole(samples)}` };
    return { low: 2 ** bottom, high: 2 ** top, ticks, format: (tick) => (tick < 1e4 ? whole : compact)(tick), goal };
}

/** @type {Mode[]} The keys 1, 2 and so on choose them. */
export const MODES = [
    {
        name: 'lit',
        label: 'Lit',
        caption: () => "The baked light on the materials' colours.",
        swatches: OF_LIGHT,
    },
    {
        name: 'lighting',
        label: 'Lighting',
        caption: () => 'The baked light alone, as if every surface were white.',
        swatches: OF_LIGHT,
    },
    {
        name: 'texels',
        label: 'Texels',
        caption: () => 'Each square is one texel of the lightmap. A surface has no squares if they are too small to '
            + 'see, or if it has no lightmap.',
        swatches: OF_LIGHT,
    },
    {
        name: 'error',
        label: 'Error',
        caption: ({ targetError, groups }) => 'The noise in each texel before denoising, as a share of its light. '
            + `The scale is logarithmic.${targetError ? '' : ' The job has no target.'}`
            + `${groups.length ? " A finished bake has it for the job's first mix alone." : ''}`,
        swatches: OF_SCALES,
        falseColours: true,
        scale: errorScale,
    },
    {
        name: 'samples',
        label: 'Samples',
        caption: ({ groups, targetError }) => 'How many paths each texel has traced'
            + `${groups.length > 1 ? ', for all light groups together' : ''}. `
            + `${targetError ? 'A texel stops early once it meets the target error. ' : ''}The scale is logarithmic.`,
        swatches: OF_SCALES,
        falseColours: true,
        scale: samplesScale,
    },
    {
        name: 'backs',
        label: 'Back faces',
        caption: () => 'Which side of each face you see. Where a player can see red, faces are flipped or missing.',
        swatches: [
            [COLOURS.FRONT, 'Front'],
            [COLOURS.HIDDEN_BACK, 'Back that is not drawn or lit'],
            [COLOURS.SHARED_BACK, "Back that shows the front's light"],
        ],
        falseColours: true,
    },
    {
        name: 'probes',
        label: 'Probes',
        caption: ({ probes }) => (probes
            ? 'Each ball is a probe, lit as a white object would be there. Probes get their light when the bake ends.'
            : 'This bake has no probes. Add “probes: auto” to the job to place them.'),
        swatches: [[COLOURS.BURIED_PROBE, 'Inside a solid, and not used'], [COLOURS.CLAY, 'No light yet']],
    },
];
