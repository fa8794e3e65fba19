// The list of warnings. An archive keeps a warning as text alone, so its place is found from its words: the names that
// it has in quotes, and a position written as model_describe_place does.
import { element, fill, make, makeButton } from './dom.js';

/** @import { Vector } from './link.js' */
/** @import { Place } from './locator.js' */
/** @typedef {import('./objects.js').ObjectList['places']} Places */

const POSITION = /, near \[(-?[\d.]+), (-?[\d.]+), (-?[\d.]+)\]\)/;

/**
 * A lamp, an object and a material may share a name, and the words before it say which is meant.
 * @param {string} before
 * @returns {(keyof Places)[]}
 */
function kindsAfter(before) {
    if (/^materials |\bmaterial $/.test(before)) return ['material'];
    return /^(lamps|mixed lights) |\b(lamp|sun) $/.test(before) ? ['lamp'] : ['object', 'lamp'];
}

/**
 * Returns the longest known name that ends at a quote, since a name may have quotes of its own.
 * @param {string} text
 * @param {number} start Just after the opening quote.
 * @param {Places} places
 */
function placeNamedAt(text, start, places) {
    for (let end = text.lastIndexOf("'"); end > start; end = text.lastIndexOf("'", end - 1))
        for (const kind of kindsAfter(text.slice(0, start - 1))) {
            const place = places[kind].get(text.slice(start, end));
            if (place) return { place, kind };
        }
    return null;
}

/**
 * @param {string} text
 * @param {Places} places
 */
function findNames(text, places) {
    const found = [];
    for (let start = text.indexOf("'") + 1; start > 0; start = text.indexOf("'", start) + 1) {
        const named = placeNamedAt(text, start, places);
        if (!named) continue;
        found.push({ ...named, start });
        start += named.place.name.length + 1;
    }
    return found;
}

/**
 * @param {string} text
 * @param {Places} places
 * @param {(place: Place) => void} goTo
 */
function warningItem(text, places, goTo) {
    const names = findNames(text, places);
    const words = make('p', '');
    let end = 0;
    for (const { place, start } of names) {
        words.append(text.slice(end, start), makeButton('link', () => goTo(place), place.name));
        end = start + place.name.length;
    }
    words.append(text.slice(end));

    const point = /** @type {Vector | undefined} */ (POSITION.exec(text)?.slice(1).map(Number));
    const object = names.find(({ kind }) => kind === 'object')?.place;
    const place = point ? { name: 'here', ...object, point } : names[0]?.place;
    return make('li', '', words, place ? makeButton('', () => goTo(place), 'Show me') : '');
}

export class Warnings {
    /** @type {string[]} */
    texts = [];

    /**
     * @param {Places} places
     * @param {(place: Place) => void} goTo
     */
    constructor(places, goTo) {
        this.places = places;
        this.goTo = goTo;
    }

    /** @param {string[]} texts */
    update(texts) {
        if (JSON.stringify(texts) === JSON.stringify(this.texts)) return;
        this.texts = texts;
        this.show();
    }

    show() {
        element('warnings').replaceChildren(...this.texts.map((text) => warningItem(text, this.places, this.goTo)));
        fill('warning-count', String(this.texts.length));
        element('warning-section').hidden = !this.texts.length;
    }
}
