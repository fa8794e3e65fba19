// The list of the scene's objects with their texels. It also finds objects, lamps and materials by name.
import { plus } from './camera.js';
import { element, fill, input, make, makeButton, percent, whole } from './dom.js';
import { getObjects } from './link.js';

/** @import { NamedSurfaces, SceneInfo } from './link.js' */
/** @import { Place } from './locator.js' */

const MOST_LISTED = 100;

/** @param {NamedSurfaces[]} list */
function placesByName(list) {
    return new Map(list.map((surfaces) => [surfaces.name, { name: surfaces.name, surfaces }]));
}

export class ObjectList {
    /** @type {Record<'object' | 'lamp' | 'material', Map<string, Place>>} */
    places = { object: new Map(), lamp: new Map(), material: new Map() };
    /** @type {NamedSurfaces[] | null} With the most texels first. */
    #objects = null;
    #bake = { epoch: 0, key: '', texels: 0 };
    /** @type {Promise<void> | null} */
    #loading = null;

    /**
     * @param {(place: Place) => void} goTo
     * @param {() => void} changed Called when `places` has changed.
     */
    constructor(goTo, changed) {
        this.goTo = goTo;
        this.changed = changed;
        const filter = input('object-filter');
        filter.addEventListener('input', () => this.#show());
        filter.addEventListener('keydown', ({ key }) => key === 'Enter' && filter.blur());
    }

    get isOpen() {
        return element('object-section').hasAttribute('open');
    }

    /**
     * The list outlasts an edit that changes only the light.
     * @param {number} epoch
     * @param {SceneInfo} info
     */
    begin(epoch, { meshKey, names, materials, texels, lamps, origin }) {
        const key = JSON.stringify([meshKey, materials.length, names]);
        if (key !== this.#bake.key) this.#take(null, []);
        if (!this.#objects) this.#loading = null;
        this.#bake = { epoch, key, texels };
        this.places.lamp = new Map(lamps.map(({ name, position }) => [name, { name, point: plus(origin, position) }]));
        this.changed();
    }

    /** Counting the texels of a large scene keeps the server busy, so the list is fetched only when it is needed. */
    load() {
        const bake = this.#bake;
        if (!bake.epoch) return Promise.resolve();
        return (this.#loading ??= getObjects(bake.epoch).then(({ objects, materials }) => {
            if (bake !== this.#bake) return;
            this.#take(objects.sort((a, b) => b.texels - a.texels), materials);
            this.changed();
        }, () => {})); // Another bake has taken its place, and `begin` will follow.
    }

    /**
     * @param {NamedSurfaces[] | null} objects
     * @param {NamedSurfaces[]} materials
     */
    #take(objects, materials) {
        this.#objects = objects;
        this.places.object = placesByName(objects ?? []);
        this.places.material = placesByName(materials);
        this.#show();
    }

    /** @param {NamedSurfaces} surfaces */
    #row(surfaces) {
        const { name, texels } = surfaces;
        const share = texels / this.#bake.texels;
        const figures = texels ? `${whole(texels)} · ${share < 0.001 ? '<0.1%' : percent(share)}` : 'no lightmap';
        const cells = [make('span', '', name), make('span', 'quiet', figures)];
        return make('li', '', makeButton('pair', () => this.goTo({ name, surfaces }), ...cells));
    }

    #show() {
        const wanted = input('object-filter').value.trim().toLowerCase();
        const found = this.#objects?.filter(({ name }) => name.toLowerCase().includes(wanted));
        element('objects').replaceChildren(...(found ?? []).slice(0, MOST_LISTED).map((object) => this.#row(object)));
        if (!found) fill('objects-note', 'Waiting for Lightfarm to count their texels.');
        else if (found.length > MOST_LISTED)
            fill('objects-note', `${whole(found.length - MOST_LISTED)} more are not listed.`);
        else fill('objects-note', found.length ? '' : 'No name has that in it.');
    }
}
