// Joins the parts of the page, and draws when something has changed.
import { readBookmark, writeBookmark } from './bookmark.js';
import { Camera, diagonal } from './camera.js';
import { Controls, isShortcut } from './controls.js';
import { element, input } from './dom.js';
import { Exposure } from './exposure.js';
import { showFacts } from './facts.js';
import { Follower } from './follower.js';
import { offerModes, showLegend } from './legend.js';
import { RequestQueue, postView } from './link.js';
import { Locator } from './locator.js';
import { Meter, pick } from './meter.js';
import { Mixer } from './mixer.js';
import { ObjectList } from './objects.js';
import { Renderer } from './renderer.js';
import { showFault, showStatus } from './status.js';
import { Views } from './views.js';
import { Warnings } from './warnings.js';

/** @import { MixChange, SceneInfo } from './link.js' */
/** @import { Mode } from './modes.js' */

// In milliseconds.
const REST = 40;
const METERING = 400;
const TICK = 400; // Browsers limit how often the address may change.

class Viewer {
    #bookmark = readBookmark();
    #hasScene = false;
    #stale = true; // the picture
    #movedAt = 0; // 0 once the camera is at rest
    #lastFrame = 0;
    #lastMetered = -Infinity;
    #wantsMetering = false;
    #relit = false; // Exposure then waits for the camera to move, or it would hide the change.
    #steering = new RequestQueue();

    constructor() {
        this.canvas = /** @type {HTMLCanvasElement} */ (element('picture'));
        this.camera = new Camera();
        this.renderer = new Renderer(this.canvas, this.camera);
        this.exposure = new Exposure(() => this.#viewChanged());
        this.meter = new Meter(this.renderer);
        this.views = new Views(this.camera, this.renderer, () => this.#moved());
        this.locator = new Locator(this.renderer, () => this.#moved());
        this.objects = new ObjectList((place) => this.locator.goTo(place), () => this.warnings.show());
        /** @type {Warnings} */
        this.warnings = new Warnings(this.objects.places, (place) => this.locator.goTo(place));
        this.mixer = new Mixer((change) => this.#mix(change));
        this.controls = new Controls(this.canvas, this.camera, {
            moved: () => this.#moved(),
            clicked: (x, y) => this.#measure({ x, y }),
            doubleClicked: (x, y) => this.#focus({ x, y }),
        });
        this.follower = new Follower(this.renderer, {
            statusChanged: () => this.#showStatus(),
            opened: (info) => this.#opened(info),
            lightChanged: () => this.#lightChanged(),
            serverLeaving: () => this.objects.load(),
        });
    }

    run() {
        new ResizeObserver(() => this.#resize()).observe(this.canvas);
        this.canvas.addEventListener('webglcontextlost', (event) => event.preventDefault());
        this.canvas.addEventListener('webglcontextrestored', () => location.reload());
        element('steer').addEventListener('change', () => this.#steer());
        addEventListener('keydown', (event) => event.key === 'Escape' && isShortcut(event) && this.#measure(null));
        offerModes(this.#bookmark.mode, (mode) => this.#chooseMode(mode));
        this.#chooseMode(this.#bookmark.mode);
        this.exposure.set(this.#bookmark.exposure);
        input('steer').checked = this.#bookmark.steering;
        setInterval(() => this.#tick(), TICK);
        requestAnimationFrame((time) => this.#frame(time));
        return this.follower.run();
    }

    /** The status changes even if no answer comes. */
    #tick() {
        this.#showStatus();
        writeBookmark({
            mode: this.renderer.mode,
            view: this.#hasScene ? this.camera.view() : this.#bookmark.view,
            exposure: this.exposure.automatic ? 0 : this.exposure.value,
            steering: input('steer').checked,
        });
    }

    #showStatus() {
        const situation = this.follower.situation();
        const { status, finished, answering } = situation;
        showStatus(situation);
        if (!status) return;
        this.mixer.showStatus(status, finished, answering);
        this.warnings.update(status.warnings);
        if (this.objects.isOpen || status.warnings.length) this.objects.load();
    }

    /** @param {SceneInfo} info */
    #opened(info) {
        this.#relit = this.#hasScene;
        this.controls.sceneSize = diagonal(info.bounds);
        showFacts(info);
        showLegend(this.renderer.mode, info);
        this.views.show(info);
        this.mixer.show(info);
        this.objects.begin(this.follower.epoch, info);
        this.locator.clear();
        if (!this.#hasScene) this.#placeCamera();
        this.#hasScene = true;
        this.#lightChanged();
    }

    #placeCamera() {
        const { view } = this.#bookmark;
        if (!view) return this.views.goToStart?.();
        Object.assign(this.camera, { position: view.position, fov: view.fov }).focus(view.target);
        this.#moved();
    }

    /**
     * Exposure follows a new scenario, but would hide what a slider does.
     * @param {MixChange} change
     */
    async #mix(change) {
        this.#relit = change.group !== undefined;
        const info = await this.follower.mix(change);
        if (info && change.group === undefined) this.mixer.show(info);
        this.#lightChanged();
    }

    #lightChanged() {
        this.#stale = this.#wantsMetering = true;
    }

    #viewChanged() {
        this.#relit = false;
        this.#lightChanged();
    }

    #moved() {
        this.#stale = true;
        this.#movedAt = performance.now();
    }

    /** Runs in a frame, after its input, so that a slow frame is not taken for a camera at rest. */
    #noticeRest() {
        if (!this.#movedAt || performance.now() - this.#movedAt < REST) return;
        this.#movedAt = 0;
        this.#viewChanged();
        if (input('steer').checked) this.#steer();
    }

    /** The server refuses a view that is far out of its range. That changes only the order of the work. */
    #steer() {
        if (!this.follower.status?.live || !this.#hasScene) return;
        const view = input('steer').checked ? this.camera.view() : null;
        this.follower.expectLight();
        this.#steering.add('view', () => postView(view).catch(() => {}));
    }

    #resize() {
        const { canvas } = this;
        if (!canvas.clientWidth || !canvas.clientHeight) return;
        canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
        canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
        this.camera.aspect = canvas.clientWidth / canvas.clientHeight;
        this.renderer.draw();
        this.#moved();
    }

    /** @param {Mode} mode */
    #chooseMode(mode) {
        const { info } = this.renderer.scene;
        this.renderer.mode = mode;
        if (info) showLegend(mode, info);
        element('exposure-controls').toggleAttribute('disabled', Boolean(mode.falseColours));
        this.follower.refresh();
        this.#viewChanged();
    }

    /** @param {{x: number, y: number} | null} place */
    #measure(place) {
        this.locator.clear();
        this.meter.measure(place);
        this.#stale = true;
    }

    /** @param {{x: number, y: number}} place */
    #focus(place) {
        const hit = pick(this.renderer, place);
        if (hit) this.camera.focus(hit.point);
        this.#moved();
    }

    /** @param {number} time */
    #readMeters(time) {
        if (!this.#wantsMetering || this.#movedAt || time - this.#lastMetered < METERING) return;
        this.#wantsMetering = false;
        this.#lastMetered = time;
        this.meter.update();
        if (this.exposure.automatic && !this.#relit && !this.renderer.mode.falseColours)
            this.exposure.meter(this.renderer.readings().map((reading) => reading.nits));
    }

    /** @param {number} time */
    #frame(time) {
        const seconds = Math.min((time - this.#lastFrame) / 1000, 0.25);
        this.#lastFrame = time;
        this.controls.fly(seconds);
        this.#noticeRest();
        this.#readMeters(time);
        const drawing = this.exposure.adapt(seconds) || this.#stale;
        if (drawing) {
            this.meter.showMarker();
            this.locator.showPin();
            this.renderer.exposure = this.exposure.value;
            this.renderer.draw();
        }
        this.#stale = false;
        const waiting = this.follower.arriving || this.mixer.queue.busy || this.#wantsMetering || this.#movedAt > 0;
        const busy = String(drawing || waiting);
        if (this.canvas.ariaBusy !== busy) this.canvas.ariaBusy = busy;
        requestAnimationFrame((next) => this.#frame(next));
    }
}

try {
    await new Viewer().run();
} catch (error) {
    showFault(error instanceof Error ? error.message : String(error));
}
