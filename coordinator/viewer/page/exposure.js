// Automatic and manual exposure.
import { input } from './dom.js';

const LEAST = 1e-20;
const MOST = 1e20;

/** The factor on all light: metered as `lightfarm render` does it, or set by hand. */
export class Exposure {
    value = 1;
    #goal = 1;
    #centre = 1; // at the middle of the slider, which counts stops from there
    #metered = false;
    #typing = false;

    /** @param {() => void} changed */
    constructor(changed) {
        this.changed = changed;
        const [slider, field] = [input('stops'), input('exposure')];
        slider.addEventListener('input', () => this.#setByHand(this.#centre * 2 ** slider.valueAsNumber));
        slider.addEventListener('change', () => {
            if (Math.abs(slider.valueAsNumber) === Number(slider.max)) this.set(this.value); // so that it can go on
        });
        field.addEventListener('input', () => (this.#typing = true));
        field.addEventListener('blur', () => this.#takeField());
        field.addEventListener('keydown', ({ key }) => {
            if (key === 'Escape') this.#typing = false;
            if (key === 'Enter' || key === 'Escape') field.blur();
        });
        input('automatic').addEventListener('change', changed);
        this.#show();
    }

    get automatic() {
        return input('automatic').checked;
    }

    /**
     * Sets it by hand, and returns whether it is a value that can be used.
     * @param {number} value
     */
    set(value) {
        if (!(value >= LEAST && value <= MOST)) return false;
        this.#centre = value;
        this.#setByHand(value);
        return true;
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
        this.#centre = this.value;
        this.#show();
        return true;
    }

    /** @param {number} value */
    #setByHand(value) {
        input('automatic').checked = false;
        this.value = this.#goal = value;
        this.#show();
        this.changed();
    }

    /** The field goes back to the value in use if its text is no use, and a note says why. */
    #takeField() {
        const typed = this.#typing;
        this.#typing = false;
        const refused = typed && !this.set(Number(input('exposure').value.replace(',', '.')));
        this.#show();
        input('exposure').ariaInvalid = String(refused);
        if (refused) setTimeout(() => (input('exposure').ariaInvalid = 'false'), 4000);
    }

    #show() {
        input('stops').valueAsNumber = Math.log2(this.value / this.#centre);
        if (!this.#typing) input('exposure').value = String(Number(this.value.toPrecision(3)));
    }
}
