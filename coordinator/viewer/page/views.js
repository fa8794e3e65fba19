// The buttons that take the camera to a view, and the one that copies its view for the job.
import { diagonal, distance } from './camera.js';
import { copyText } from './clipboard.js';
import { element, makeButton } from './dom.js';

/** @import { Camera } from './camera.js' */
/** @import { Pose, SceneInfo, View } from './link.js' */
/** @import { Renderer } from './renderer.js' */

const OVERVIEW_ASPECT = 16 / 9; // of the picture that the server fits the scene into

/**
 * The text is JSON, and so is YAML too.
 * @param {View} view
 */
function entryOf({ position, target, fov, aspect }) {
    const decimals = Math.max(3, Math.ceil(3 - Math.log10(distance(position, target))));
    /** @param {number[]} point */
    const list = (point) => point.map((number) => Number(number.toFixed(decimals))).join(', ');
    return `{"position": [${list(position)}], "target": [${list(target)}], `
        + `"fov": ${Number(((fov * 180) / Math.PI).toFixed(2))}, "aspect": ${Number(aspect.toFixed(3))}}`;
}

export class Views {
    /** @type {(() => void) | undefined} It outlasts edits, which may change or renumber the job's views. */
    goToStart;

    /**
     * @param {Camera} camera
     * @param {Renderer} renderer
     * @param {() => void} moved
     */
    constructor(camera, renderer, moved) {
        this.camera = camera;
        this.renderer = renderer;
        this.moved = moved;
        element('copy').addEventListener('click', () => copyText(
            'copied-view',
            entryOf(camera.view()),
            "Add it to the job's list of views: in YAML after a dash and a space, and in JSON after a comma.",
        ));
    }

    /** @param {SceneInfo} info */
    show(info) {
        const goToStart = (this.goToStart ??= () => this.#goTo(info.cameras[0] ?? this.#overview(info), info));
        element('cameras').replaceChildren(
            makeButton('', goToStart, 'Start'),
            makeButton('', () => this.#goTo(this.#overview(info), info), 'Whole scene'),
            ...info.cameras.map((pose, index) => makeButton('', () => this.#goTo(pose, info), `View ${index}`)),
        );
    }

    /**
     * A narrow picture gets a wider angle, so that it still holds the whole scene.
     * @param {SceneInfo} info
     */
    #overview({ overview }) {
        const widening = Math.max(OVERVIEW_ASPECT / this.camera.aspect, 1);
        return { ...overview, fov: 2 * Math.atan(widening * Math.tan(overview.fov / 2)) };
    }

    /**
     * The camera then orbits a point at the middle depth of what it sees.
     * @param {Pose} pose
     * @param {SceneInfo} info
     */
    #goTo(pose, { origin, bounds }) {
        const { camera } = this;
        camera.take(pose, origin);
        camera.reach = diagonal(bounds) / 2;
        const depths = this.renderer.readings().map((reading) => reading.depth).sort((a, b) => a - b);
        camera.reach = depths[depths.length >> 1] ?? camera.reach;
        this.moved();
    }
}
