// Follows the server's bakes, and fetches what the renderer lacks of each.
import { Outdated, getBytes, getSceneInfo, getStatus, leave, pause, postMix, secondsOfSilence } from './link.js';
import { hasEnded } from './status.js';

/** @import { MixChange, SceneInfo, Status } from './link.js' */
/** @import { Renderer } from './renderer.js' */

// In milliseconds.
const POLL = 60;
const BRISK_POLL = 10;
const BRISK_SPELL = 500;
const IDLE_POLL = 700;

const LONGEST_SILENCE = 4; // seconds

/**
 * @typedef {object} Listener
 * @property {() => void} statusChanged
 * @property {(info: SceneInfo) => void} opened The renderer has the scene of another bake.
 * @property {() => void} lightChanged
 * @property {() => Promise<void>} serverLeaving It fetches whatever else the page will want.
 */

export class Follower {
    /** @type {Status | null} */
    status = null;
    epoch = 0; // of the bake that is shown
    arriving = true; // light or images
    #fault = '';
    #finishedEpoch = 0; // the bake of which the page has all that it will get
    #mixes = 0; // how many this page has sent
    #fetched = { version: 0, lightMixes: -1, probeMixes: -1 }; // of the bake that is shown
    #background = Promise.resolve();
    #briskUntil = 0;
    #wake = () => {};

    /**
     * @param {Renderer} renderer
     * @param {Listener} listener
     */
    constructor(renderer, listener) {
        this.renderer = renderer;
        this.listener = listener;
        addEventListener('pagehide', leave);
    }

    run() {
        return Promise.all([this.#followStatus(), this.#followBakes()]);
    }

    /** @returns {import('./status.js').Situation} */
    situation() {
        const { status } = this;
        const silence = secondsOfSilence();
        const finished = hasEnded(status) && this.#finishedEpoch === status?.epoch;
        const answering = silence < LONGEST_SILENCE && !status?.farewell;
        return { status, silence, answering, finished, fault: this.#fault };
    }

    /** Light is about to arrive where there is none. */
    expectLight() {
        this.#briskUntil = performance.now() + BRISK_SPELL;
    }

    /** The mode or the mix has changed, so the renderer may lack something. */
    refresh() {
        this.arriving = true;
        this.#wake();
    }

    /**
     * The server mixes the lightmaps, the emitters and the sky.
     * @param {MixChange} change
     * @returns {Promise<SceneInfo | null>} Null if an edit has come in between, and the server has refused it.
     */
    async mix(change) {
        const { epoch } = this;
        try {
            await postMix(change);
            this.#mixes++;
            this.refresh();
            const info = await getSceneInfo(epoch);
            await this.renderer.scene.load(epoch, info);
            return info;
        } catch {
            return null;
        }
    }

    /** @param {unknown} error */
    #fail(error) {
        if (!(error instanceof Outdated)) this.#fault = error instanceof Error ? error.message : String(error);
    }

    /** Waits for the next status or refresh. A hidden tab may run a chain of timers only once a minute. */
    #news() {
        return new Promise((resolve) => (this.#wake = () => resolve(null)));
    }

    #pauseBetweenPolls() {
        if (document.hidden || !this.status?.live || secondsOfSilence() > 1) return pause(IDLE_POLL);
        return pause(performance.now() < this.#briskUntil ? BRISK_POLL : POLL);
    }

    async #followStatus() {
        while (!this.status?.farewell) {
            const before = this.status;
            const cannotShow = this.#fault && hasEnded(before); // The server must not wait for such a page.
            this.status = (await getStatus(cannotShow ? (before?.epoch ?? 0) : this.#finishedEpoch)) ?? before;
            if (this.status?.stage !== before?.stage || this.status?.epoch !== before?.epoch) this.expectLight();
            this.listener.statusChanged();
            this.#wake();
            await this.#pauseBetweenPolls();
        }
        leave();
    }

    async #followBakes() {
        for (let failedEpoch = 0; ; await this.#news()) {
            const epoch = this.status?.epoch;
            if (!epoch || epoch === failedEpoch) continue;
            try {
                await this.#catchUp(epoch);
            } catch (error) {
                this.#fail(error);
                if (this.#fault) failedEpoch = epoch;
            }
        }
    }

    /** @param {number} epoch */
    async #catchUp(epoch) {
        if (epoch !== this.epoch) await this.#open(epoch);
        while (this.status?.epoch === epoch && !hasEnded(this.status) && !this.status.farewell)
            if (!(await this.#fetchLight(epoch))) await this.#pauseBetweenPolls();
        if (this.status?.epoch !== epoch || !hasEnded(this.status)) return;
        for (let mixes = -1; mixes !== this.#mixes; ) await this.#fetchFinished(epoch, (mixes = this.#mixes));
        this.#finishedEpoch = epoch;
        this.arriving = false;
        this.listener.statusChanged();
    }

    /** @param {number} epoch */
    async #open(epoch) {
        const { scene, lightmaps, probes } = this.renderer;
        this.arriving = true;
        this.#fault = '';
        const info = await getSceneInfo(epoch);
        await scene.load(epoch, info);
        lightmaps.begin(info);
        probes.forget();
        this.renderer.finished = false;
        this.epoch = epoch;
        this.#fetched = { version: 0, lightMixes: -1, probeMixes: -1 };
        this.listener.opened(info);
        this.#background = this.#fetchImagesAndPlaces(epoch, info).catch((error) => this.#fail(error));
    }

    /**
     * @param {number} epoch
     * @param {SceneInfo} info
     */
    async #fetchImagesAndPlaces(epoch, info) {
        await this.renderer.scene.loadImages(epoch, this.listener.lightChanged);
        if (info.probes) await this.renderer.probes.loadPlaces(epoch);
        this.listener.lightChanged();
    }

    /**
     * Returns whether more is waiting.
     * @param {number} epoch
     */
    async #fetchLight(epoch) {
        const changes = this.renderer.lightmaps.take(await getBytes(`${epoch}/light/${this.#fetched.version}`));
        this.#fetched.version = changes.version;
        if (changes.changed) this.listener.lightChanged();
        return changes.left > 0;
    }

    /**
     * Makes no request for what the page has already.
     * @param {number} epoch
     * @param {number} mixes
     */
    async #fetchFinished(epoch, mixes) {
        if (this.#fetched.lightMixes !== mixes) {
            while (await this.#fetchLight(epoch));
            this.#fetched.lightMixes = mixes;
            this.renderer.finished = true;
            this.listener.lightChanged();
        }
        await this.#background;
        if (this.status?.endsWithBake) await this.listener.serverLeaving();
        await this.#fetchProbeLight(epoch, mixes);
    }

    /**
     * @param {number} epoch
     * @param {number} mixes
     */
    async #fetchProbeLight(epoch, mixes) {
        const { scene, lightmaps, probes, mode } = this.renderer;
        const usesVolume = scene.info?.hasProbeVolume && scene.draws.some((draw) => !lightmaps.textures[draw.page]);
        const wanted = usesVolume || mode.name === 'probes' || this.status?.endsWithBake;
        if (!wanted || !scene.info?.probes || this.#fetched.probeMixes === mixes) return;
        await probes.loadLight(epoch);
        if (usesVolume && !probes.hasVolume) await probes.loadVolume(epoch);
        this.#fetched.probeMixes = mixes;
        this.listener.lightChanged();
    }
}
