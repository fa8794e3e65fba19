// Follows the server's bakes, and draws when something has changed.
import { Camera, plus, sceneSize } from './camera.js';
import { Controls, isShortcut } from './controls.js';
import { Exposure } from './exposure.js';
import { Outdated, getBytes, getSceneInfo, getStatus, postMix, postView } from './link.js';
import { Mixer } from './mixer.js';
import * as panel from './panel.js';
import { Renderer } from './renderer.js';

/** @import { MixChange, Status, Vector } from './link.js' */

// In milliseconds.
const POLL = 60;
const BRISK_POLL = 10;
const BRISK_SPELL = 500;
const IDLE_POLL = 700;
const REST = 40;
const METERING = 400;

/** @param {number} milliseconds */
function pause(milliseconds) {
    return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

class Viewer {
    /** @type {Status | null} */
    #status = null;
    #epoch = 0; // of the bake that is shown
    #fault = '';
    #stale = true; // the picture
    #arriving = true; // light or images
    #images = Promise.resolve();
    #movedAt = 0; // 0 once the camera is at rest
    #briskUntil = 0;
    #lastFrame = 0;
    #lastMetered = -Infinity;
    #wantsMetering = false;
    #mixes = 0; // how many this page has sent
    #relit = false; // Exposure then waits for the camera to move, or it would hide the change.
    /** @type {Vector | null} */
    #measured = null;

    constructor() {
        this.canvas = /** @type {HTMLCanvasElement} */ (panel.element('picture'));
        this.camera = new Camera();
        this.renderer = new Renderer(this.canvas, this.camera);
        this.exposure = new Exposure(() => this.#viewChanged());
        this.mixer = new Mixer((change) => this.#mix(change).catch((error) => this.#fail(error)));
        this.controls = new Controls(this.canvas, this.camera, {
            moved: () => this.#moved(),
            clicked: (x, y) => this.#measure(x, y),
            doubleClicked: (x, y) => this.#focus(x, y),
        });
        new ResizeObserver(() => this.#resize()).observe(this.canvas);
        this.canvas.addEventListener('webglcontextlost', (event) => event.preventDefault());
        this.canvas.addEventListener('webglcontextrestored', () => location.reload());
        panel.element('modes').addEventListener('change', () => this.#chooseMode());
        panel.element('steer').addEventListener('change', () => this.#steer());
        panel.element('copy').addEventListener('click', () => this.#copyView());
        addEventListener('keydown', (event) => {
            if (isShortcut(event)) document.getElementsByName('mode')[Number(event.key) - 1]?.click();
        });
    }

    run() {
        this.#chooseMode(); // which the browser may have restored
        requestAnimationFrame((time) => this.#frame(time));
        return Promise.all([this.#followStatus(), this.#followBakes()]);
    }

    /** @param {unknown} error */
    #fail(error) {
        if (!(error instanceof Outdated)) this.#fault = error instanceof Error ? error.message : String(error);
    }

    /** Light is about to arrive where there is none. */
    #expectLight() {
        this.#briskUntil = performance.now() + BRISK_SPELL;
    }

    #pauseBetweenPolls() {
        if (document.hidden || !this.#status?.live) return pause(IDLE_POLL);
        return pause(performance.now() < this.#briskUntil ? BRISK_POLL : POLL);
    }

    async #followStatus() {
        for (;;) {
            const before = this.#status;
            this.#status = await getStatus().catch(() => null);
            if (this.#status) panel.showStatus(this.#status);
            else panel.showGone();
            panel.showFault(this.#status?.fault || this.#fault);
            if (this.#status?.stage !== before?.stage || this.#status?.epoch !== before?.epoch) this.#expectLight();
            await this.#pauseBetweenPolls();
        }
    }

    async #followBakes() {
        for (;;) {
            const epoch = this.#status?.epoch;
            if (epoch) await this.#followBake(epoch).catch((error) => this.#fail(error));
            while (this.#fault && this.#status?.epoch === epoch) await pause(POLL);
            await pause(BRISK_POLL);
        }
    }

    /** @param {number} epoch */
    async #followBake(epoch) {
        if (epoch !== this.#epoch) await this.#open(epoch);
        for (let version = 0, probeMixes = -1; this.#status?.epoch === epoch; ) {
            const [{ stage }, mixes] = [this.#status, this.#mixes];
            const finished = stage === 'complete' || stage === 'stopped';
            const changes = this.renderer.lightmaps.take(await getBytes(`${epoch}/light/${version}`));
            version = changes.version;
            if (changes.changed || finished !== this.renderer.finished) this.#lightChanged();
            this.renderer.finished = finished;
            this.mixer.enable(finished);
            if (finished && !changes.left) {
                await this.#images; // A server that is done leaves after the next request for light.
                if (probeMixes !== mixes) await this.#loadProbes(epoch);
                probeMixes = mixes;
            }
            this.#arriving = !finished || changes.changed || mixes !== this.#mixes;
            while (!this.#arriving && this.#status?.epoch === epoch) await pause(BRISK_POLL);
            if (!changes.left && this.#arriving) await this.#pauseBetweenPolls();
        }
    }

    /** @param {number} epoch */
    async #loadProbes(epoch) {
        const { scene, lightmaps, probes } = this.renderer;
        if (!scene.info?.hasProbeVolume || scene.draws.every((draw) => lightmaps.textures[draw.page])) return;
        await probes.load(epoch);
        this.#lightChanged();
    }

    /** @param {number} epoch */
    async #open(epoch) {
        const { scene, lightmaps } = this.renderer;
        const first = !scene.info;
        this.#arriving = true;
        this.#fault = '';
        const info = await getSceneInfo(epoch);
        await scene.load(epoch, info);
        lightmaps.begin(info);
        this.renderer.probes.ready = false;
        this.#epoch = epoch;
        this.#relit = !first;
        this.#stale = true;
        this.controls.leastReach = sceneSize(info.bounds) / 50;
        panel.showSceneInfo(info, (index) => this.#chooseCamera(index));
        this.mixer.show(info);
        panel.showLegend(this.renderer.mode, info.samples);
        if (first) this.#chooseCamera(0);
        this.#images = scene.loadImages(epoch, () => this.#lightChanged()).catch((error) => {
            if (epoch === this.#epoch) this.#epoch = 0; // to be opened again when the server is back
            this.#fail(error);
        });
    }

    /**
     * The server mixes the lightmaps, the emitters and the sky. Exposure follows a new scenario, but would hide what a
     * slider does.
     * @param {MixChange} change
     */
    async #mix(change) {
        await postMix(change);
        this.#mixes++;
        this.#arriving = true;
        const info = await getSceneInfo(this.#epoch);
        await this.renderer.scene.load(this.#epoch, info);
        this.#relit = change.group !== undefined;
        if (!this.#relit) this.mixer.show(info);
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
        if (panel.input('steer').checked) this.#steer();
    }

    #steer() {
        if (!this.#status?.live || !this.renderer.scene.info) return;
        const view = panel.input('steer').checked ? this.camera.view() : null;
        this.#expectLight();
        postView(view).catch((error) => this.#fail(error));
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

    #chooseMode() {
        this.renderer.mode = /** @type {HTMLInputElement} */ (document.querySelector('#modes :checked')).value;
        panel.showLegend(this.renderer.mode, this.renderer.scene.info?.samples ?? 1);
        this.#viewChanged();
    }

    /** @param {number} index */
    #chooseCamera(index) {
        const { info } = this.renderer.scene;
        if (!info) return;
        this.camera.take(info.cameras[index], info.origin);
        this.camera.reach = sceneSize(info.bounds) / 2;
        const depths = this.renderer.readings().map((reading) => reading.depth).sort((a, b) => a - b);
        this.camera.reach = depths[depths.length >> 1] ?? this.camera.reach;
        this.#moved();
    }

    #copyView() {
        const { position, target, fov, aspect } = this.camera.view();
        /** @param {number[]} numbers */
        const list = (...numbers) => numbers.map((number) => Number(number.toFixed(3))).join(', ');
        const entry = `- {position: [${list(...position)}], target: [${list(...target)}], `
            + `fov: ${list((fov * 180) / Math.PI)}, aspect: ${list(aspect)}}`;
        panel.copyText("For the job's views:", entry);
    }

    /**
     * @param {number} x
     * @param {number} y
     */
    #pick(x, y) {
        const reading = this.renderer.readingAt(x, y);
        const point = reading ? plus(this.camera.position, this.camera.through(x, y), reading.depth) : null;
        return { reading, point };
    }

    /**
     * @param {number} x
     * @param {number} y
     */
    #measure(x, y) {
        const { reading, point } = this.#pick(x, y);
        const { info } = this.renderer.scene;
        this.#measured = point;
        if (info) panel.showReading(reading, info);
        this.#stale = true;
    }

    /** Updates the light meter's reading as light arrives, while its point is visible. */
    #measureAgain() {
        const measured = this.#measured;
        const place = measured && this.camera.project(measured);
        const { info } = this.renderer.scene;
        if (!place || !info) return;
        const { reading, point } = this.#pick(place.x, place.y);
        if (reading && point && Math.hypot(...plus(point, measured, -1)) < 0.01 * reading.depth)
            panel.showReading(reading, info);
    }

    /**
     * @param {number} x
     * @param {number} y
     */
    #focus(x, y) {
        const { point } = this.#pick(x, y);
        if (point) this.camera.focus(point);
        this.#moved();
    }

    /** @param {number} time */
    #meter(time) {
        if (!this.#wantsMetering || this.#movedAt || time - this.#lastMetered < METERING) return;
        this.#wantsMetering = false;
        this.#lastMetered = time;
        this.#measureAgain();
        if (this.exposure.automatic && !this.#relit)
            this.exposure.meter(this.renderer.readings().map((reading) => reading.nits));
    }

    /** @param {number} time */
    #frame(time) {
        const seconds = Math.min((time - this.#lastFrame) / 1000, 0.25);
        this.#lastFrame = time;
        this.controls.fly(seconds);
        this.#noticeRest();
        this.#meter(time);
        const drawing = this.exposure.adapt(seconds) || this.#stale;
        if (drawing) {
            this.renderer.exposure = this.exposure.value;
            this.renderer.draw();
            panel.showMarker(this.#measured && this.camera.project(this.#measured));
        }
        this.#stale = false;
        const waiting = this.#arriving || this.#wantsMetering || this.#movedAt > 0;
        const busy = String(drawing || waiting);
        if (this.canvas.ariaBusy !== busy) this.canvas.ariaBusy = busy;
        requestAnimationFrame((next) => this.#frame(next));
    }
}

try {
    await new Viewer().run();
} catch (error) {
    panel.showFault(error instanceof Error ? error.message : String(error));
}
