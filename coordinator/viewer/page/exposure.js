// Automatic and manual exposure.
import { input } from './panel.js';

/** The factor on all light: metered as `lightfarm render` does it, or set by hand. */
export class Exposure {
    value = 1;
    #goal = 1;
    #metered = false;

    /** @param {() => void} changed */
    constructor(changed) {
        /** @param {number} value */
        const setByHand = (value) => {
            if (!(value > 0)) return;
            input('automatic').checked = false;
            this.value = this.#goal = value;
            this.#show();
            changed();
        };
        input('stops').addEventListener('input', () => setByHand(2 ** input('stops').valueAsNumber));
        input('exposure').addEventListener('change', () => setByHand(input('exposure').valueAsNumber));
        input('automatic').addEventListener('change', changed);
        this.#show();
    }

    get automatic() {
        return input('automatic').checked;
    }

    /**
     * Brings the geometric mean to a middle grey, unless that would burn out more than a twentieth of the picture.
     * @param {number[]} nits Of places all over it.
     */
    meter(nits) {
        const lit = nits.filter((value) => value > 0).sort((a, b) => a - b);
        if (!lit.length) return;
        const mean = Math.exp(lit.reduce((sum, value) => sum + Math.log(value), 0) / lit.length);
        this.#goal = Math.min(0.25 / mean, 2.5 / lit[Math.floor(0.95 * (lit.length - 1))]);
        if (!this.#metered) this.value = this.#goal * 1.01;
        this.#metered = true;
    }

    /**
     * Eases towards what was metered, and says whether it moved.
     * @param {number} seconds
     */
    adapt(seconds) {
        if (this.value === this.#goal) return false;
        const stops = Math.log2(this.#goal / this.value);
        this.value = Math.abs(stops) < 0.03 ? this.#goal : this.value * 2 ** (stops * (1 - Math.exp(-8 * seconds)));
        this.#show();
        return true;
    }

    #show() {
        input('stops').valueAsNumber = Math.log2(this.value);
        if (document.activeElement !== input('exposure')) input('exposure').value = this.value.toPrecision(3);
    }
}
