// The controls that mix a finished bake's light groups. Names come from the job, so they are only ever set as text.
import { copyText } from './clipboard.js';
import { element, fill, make, makeButton } from './dom.js';
import { RequestQueue } from './link.js';
import { viewCommand } from './status.js';

/** @import { LightGroup, MixChange, SceneInfo, Status, Vector } from './link.js' */

// In stops. A slider reaches farther if its group is already near an end, and its left end switches the group off.
const DARKEST = -10;
const BRIGHTEST = 4;
const MARGIN = 3;

const GAMMA = 2.2;

/** @param {Vector} factor */
function hexOf(factor) {
    const most = Math.max(...factor);
    const bytes = factor.map((value) => Math.round(255 * (most ? value / most : 1) ** (1 / GAMMA)));
    return `#${bytes.map((byte) => byte.toString(16).padStart(2, '0')).join('')}`;
}

/**
 * @param {string} hex
 * @param {number} strength
 * @returns {Vector}
 */
function factorOf(hex, strength) {
    const [red, green, blue] = [1, 3, 5].map((at) => strength * (parseInt(hex.slice(at, at + 2), 16) / 255) ** GAMMA);
    return [red, green, blue];
}

/** @param {Vector} factor */
function textOf(factor) {
    const numbers = factor.map((value) => Number(value.toPrecision(3)));
    return new Set(numbers).size === 1 ? String(numbers[0]) : `[${numbers.join(', ')}]`;
}

/** @param {Vector} factor */
function captionOf(factor) {
    return Math.max(...factor) ? `× ${textOf(factor)}` : 'off';
}

/**
 * @param {string} type
 * @param {string} label
 * @param {Record<string, string | number>} properties
 */
function makeInput(type, label, properties) {
    return Object.assign(document.createElement('input'), { type, ariaLabel: label }, properties);
}

/**
 * Returns why the groups cannot be mixed now, or '' if they can.
 * @param {Status} status
 * @param {boolean} finished
 * @param {boolean} answering
 */
function obstacle({ endsWithBake, archive }, finished, answering) {
    if (endsWithBake) return `To mix them, run “${viewCommand(archive)}” after the bake, or bake with --watch.`;
    if (!answering) return 'They can be mixed only while Lightfarm is serving this page.';
    return finished ? '' : 'They can be mixed when the bake has finished.';
}

export class Mixer {
    /** @type {LightGroup[]} */
    #groups = [];
    queue = new RequestQueue(); // by group, so that a slider that is dragged sends only its latest value

    /** @param {(change: MixChange) => Promise<void>} send */
    constructor(send) {
        this.send = send;
        element('copy-mix').addEventListener('click', () => {
            const factors = this.#groups.map(({ name, factor }) => `${JSON.stringify(name)}: ${textOf(factor)}`);
            copyText('copied-mix', `"my_mix": {${factors.join(', ')}}`, "Add it to the job's scenarios.");
        });
    }

    /** @param {SceneInfo} info */
    show({ groups, scenarios }) {
        this.#groups = groups;
        element('mix-section').hidden = !groups.length;
        element('groups').replaceChildren(...groups.map((group) => this.#row(group)));
        element('scenarios').replaceChildren(...scenarios.map(({ name, shown }, scenario) =>
            Object.assign(makeButton('', () => this.#change({ scenario }), name), { ariaPressed: String(shown) })));
    }

    /**
     * @param {Status} status
     * @param {boolean} finished Whether the page has the finished lightmaps.
     * @param {boolean} answering
     */
    showStatus(status, finished, answering) {
        const reason = obstacle(status, finished, answering);
        element('mix').toggleAttribute('disabled', Boolean(reason));
        fill('mix-hint', reason);
    }

    /** @param {LightGroup} group */
    #row(group) {
        const strength = Math.max(...group.factor);
        const stops = Math.log2(strength || 1);
        const min = Math.min(DARKEST, Math.floor(stops) - MARGIN);
        const max = Math.max(BRIGHTEST, Math.ceil(stops) + MARGIN);
        const range = { min, max, step: 0.1, value: strength ? stops : min };
        const slider = makeInput('range', `${group.name}: strength`, range);
        const colour = makeInput('color', `${group.name}: colour`, { value: hexOf(group.factor) });
        const shown = make('span', 'quiet', captionOf(group.factor));
        const row = make('li', '', make('p', 'pair', make('span', '', group.name), shown), slider, colour);
        row.addEventListener('input', () => {
            group.factor = factorOf(colour.value, slider.valueAsNumber > min ? 2 ** slider.valueAsNumber : 0);
            shown.textContent = captionOf(group.factor);
            for (const button of element('scenarios').children) button.ariaPressed = 'false';
            this.#change({ group: group.number, factor: group.factor });
        });
        return row;
    }

    /** @param {MixChange} change */
    #change(change) {
        if (change.group === undefined) this.queue.clear();
        this.queue.add(change.group, () => this.send(change));
    }
}
