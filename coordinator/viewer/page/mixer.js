// The controls that mix a finished bake's light groups. Names come from the job, so they are only ever set as text.
import { copyText, element, make } from './panel.js';

/** @import { LightGroup, MixChange, SceneInfo, Vector } from './link.js' */

const DARKEST = -10; // stops; the slider's end switches the group off
const BRIGHTEST = 4;
const GAMMA = 2.2;

/** @param {Vector} factor */
function hexOf(factor) {
    const most = Math.max(...factor);
    const bytes = factor.map((value) => Math.round(255 * (most ? value / most : 1) ** (1 / GAMMA)));
    return `#${bytes.map((byte) => byte.toString(16).padStart(2, '0')).join('')}`;
}

/** @param {string} hex @param {number} stops @returns {Vector} */
function factorOf(hex, stops) {
    const strength = stops > DARKEST ? 2 ** stops : 0;
    const [red, green, blue] = [1, 3, 5].map((at) => strength * (parseInt(hex.slice(at, at + 2), 16) / 255) ** GAMMA);
    return [red, green, blue];
}

/** @param {Vector} factor */
function textOf(factor) {
    const numbers = factor.map((value) => Number(value.toPrecision(3)));
    return new Set(numbers).size === 1 ? String(numbers[0]) : `[${numbers.join(', ')}]`;
}

/** @param {string} type @param {string} label @param {Record<string, string>} properties */
function makeInput(type, label, properties) {
    return Object.assign(document.createElement('input'), { type, ariaLabel: label }, properties);
}

export class Mixer {
    /** @type {LightGroup[]} */
    #groups = [];
    /** @type {Map<number | undefined, MixChange>} */
    #waiting = new Map(); // by group, so that a slider that is dragged sends only its latest value
    #sending = false;

    /** @param {(change: MixChange) => Promise<void>} send */
    constructor(send) {
        this.send = send;
        element('copy-mix').addEventListener('click', () => {
            const factors = this.#groups.map(({ name, factor }) => `${JSON.stringify(name)}: ${textOf(factor)}`);
            copyText("For the job's scenarios:", `"my_mix": {${factors.join(', ')}}`);
        });
    }

    /** @param {SceneInfo} info */
    show({ groups, scenarios }) {
        this.#groups = groups;
        element('mix-section').hidden = !groups.length;
        element('groups').replaceChildren(...groups.map((group) => this.#row(group)));
        element('scenarios').replaceChildren(...scenarios.map((name, scenario) => {
            const button = make('button', '', name);
            button.addEventListener('click', () => this.#change({ scenario }));
            return button;
        }));
    }

    /** @param {boolean} finished */
    enable(finished) {
        /** @type {HTMLFieldSetElement} */ (element('mix')).disabled = !finished;
        element('mix-hint').hidden = finished;
    }

    /** @param {LightGroup} group */
    #row(group) {
        const value = String(Math.max(Math.log2(Math.max(...group.factor)), DARKEST));
        const range = { min: String(DARKEST), max: String(BRIGHTEST), step: '0.1', value };
        const slider = makeInput('range', `${group.name}: strength`, range);
        const colour = makeInput('color', `${group.name}: colour`, { value: hexOf(group.factor) });
        const shown = make('span', 'quiet', textOf(group.factor));
        const row = make('li', '', make('p', 'pair', make('span', '', group.name), shown), slider, colour);
        row.addEventListener('input', () => {
            group.factor = factorOf(colour.value, slider.valueAsNumber);
            shown.textContent = textOf(group.factor);
            this.#change({ group: group.number, factor: group.factor });
        });
        return row;
    }

    /** @param {MixChange} change */
    async #change(change) {
        if (change.group === undefined) this.#waiting.clear();
        this.#waiting.set(change.group, change);
        if (this.#sending) return;
        this.#sending = true;
        for (const [group, next] of this.#waiting) {
            this.#waiting.delete(group);
            await this.send(next);
        }
        this.#sending = false;
    }
}
