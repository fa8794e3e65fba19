// Requests to the server, and the types of its answers.
// Addresses are relative, so each carries the token that is in the page's own address.

/** @typedef {[number, number, number]} Vector */

/**
 * @typedef {object} WorkerStatus
 * @property {number} rank
 * @property {string} host
 * @property {string} backend
 * @property {string} device
 * @property {'starting' | 'tracing' | 'lost'} state
 * @property {number} paths
 * @property {number} pathsPerSecond
 */

/**
 * @typedef {object} Status
 * @property {string} title
 * @property {'preparing' | 'tracing' | 'finishing' | 'complete' | 'stopped'} stage
 * @property {number} epoch Names the bake that is shown; 0 while there is none.
 * @property {boolean} live
 * @property {number} fraction
 * @property {number} secondsLeft Negative while unknown.
 * @property {number} raysPerSecond
 * @property {WorkerStatus[]} workers
 * @property {string[]} warnings
 * @property {string} archive Where the bake is saved.
 * @property {boolean} endsWithBake Whether the server stops when the bake has ended.
 * @property {string} fault What is wrong with the latest edit.
 * @property {string} farewell Why the program is ending without finished lightmaps.
 */

/**
 * @typedef {object} ImageMap
 * @property {string} key
 * @property {number} image
 * @property {number} width
 * @property {number} height
 * @property {[number, number]} wrap
 * @property {boolean} nearest
 */

/**
 * @typedef {object} Material
 * @property {Vector} albedo
 * @property {Vector} emission
 * @property {number} alpha
 * @property {number} cutoff
 * @property {number} transmission
 * @property {boolean} blend
 * @property {boolean} doubleSided
 * @property {ImageMap | null} baseMap
 * @property {ImageMap | null} emissionMap
 */

/** @typedef {{number: number, name: string, factor: Vector}} LightGroup */
/** @typedef {{group?: number, factor?: Vector, scenario?: number}} MixChange */
/** @typedef {{position: Vector, forward: Vector, fov: number}} Pose */
/** @typedef {{position: Vector, target: Vector, fov: number, aspect: number}} View */

/**
 * Positions are relative to the origin.
 * @typedef {object} SceneInfo
 * @property {string} meshKey
 * @property {string} layoutKey
 * @property {[number, number][]} pages
 * @property {string[]} names Of each surface.
 * @property {Material[]} materials
 * @property {{radiance: Vector, rotation: number, key: string, width: number, height: number}} sky
 * @property {Pose[]} cameras
 * @property {Pose} overview
 * @property {{name: string, position: Vector}[]} lamps
 * @property {[Vector, Vector]} bounds
 * @property {Vector} origin
 * @property {number} triangles
 * @property {number} texels
 * @property {number} density
 * @property {number} samples
 * @property {number} targetError
 * @property {number} probes
 * @property {boolean} updated Whether the bake came from an update, which keeps the pages of the one before.
 * @property {boolean} hasProbeVolume
 * @property {LightGroup[]} groups
 * @property {{name: string, shown: boolean}[]} scenarios
 */

/**
 * The surfaces that share an object's or a material's name.
 * @typedef {object} NamedSurfaces
 * @property {string} name
 * @property {number[]} surfaces The first and the end of each run of them.
 * @property {number} texels
 * @property {[Vector, Vector]} bounds Of the first object that has the name, relative to the origin.
 */

// In milliseconds. The server waits 30 seconds for a silent page, so the first must stay well below that.
const STALL = 10_000;
const RETRY = 250;

const FORBIDDEN = 403; // Another run, with another token, has taken the port.
const GONE = 410;
const NOT_FROM_OUR_SERVER = [FORBIDDEN, 502, 503, 504];

/** The server has moved on to another bake. The next status names it. */
export class Outdated extends Error {}

let unansweredSince = Infinity;

/** Returns for how many seconds requests have gone without a byte in answer. */
export function secondsOfSilence() {
    return Math.max(performance.now() - unansweredSince, 0) / 1000;
}

/** @param {number} milliseconds */
export function pause(milliseconds) {
    return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/**
 * Makes one request. Returns null if the connection fails, or if no byte arrives for `patience` milliseconds.
 * @param {string} path
 * @param {RequestInit} options
 * @param {number} patience
 */
async function attempt(path, options, patience) {
    const aborter = new AbortController();
    let timer = setTimeout(() => aborter.abort(), patience);
    const progress = new TransformStream({
        transform(piece, output) {
            unansweredSince = Infinity;
            clearTimeout(timer);
            timer = setTimeout(() => aborter.abort(), patience);
            output.enqueue(piece);
        },
    });
    unansweredSince = Math.min(unansweredSince, performance.now());
    try {
        const { status, body } = await fetch(path, { ...options, signal: aborter.signal });
        if (NOT_FROM_OUR_SERVER.includes(status)) return null;
        return { status, bytes: await new Response(body?.pipeThrough(progress)).arrayBuffer() };
    } catch {
        return null;
    } finally {
        clearTimeout(timer);
    }
}

/**
 * Repeats a request until it is answered. Its patience grows, since a large scene may keep the server busy for long.
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function getBytes(path, options = {}) {
    for (const start = performance.now(); ; await pause(RETRY + 100 * Math.min(secondsOfSilence(), 20))) {
        const answer = await attempt(path, options, STALL + performance.now() - start);
        if (answer?.status === GONE) throw new Outdated();
        if (answer?.status === 200) return answer.bytes;
        if (answer) throw new Error(new TextDecoder().decode(answer.bytes));
    }
}

/** @param {ArrayBuffer} bytes */
function parse(bytes) {
    return JSON.parse(new TextDecoder().decode(bytes));
}

function newPageId() {
    return 1 + crypto.getRandomValues(new Uint32Array(1))[0];
}

let pageId = newPageId();

/**
 * A bake that ends waits for each page that polls, until it has the finished lightmaps or leaves.
 * @param {number} finishedEpoch The bake whose finished lightmaps this page has, or 0.
 * @returns {Promise<Status | null>} Null if there is no answer.
 */
export async function getStatus(finishedEpoch) {
    const answer = await attempt(`status/${pageId}/${finishedEpoch}`, {}, STALL);
    return answer?.status === 200 ? parse(answer.bytes) : null;
}

/** Tells the server not to wait for this page. If the browser brings the page back, it counts as a new one. */
export function leave() {
    navigator.sendBeacon(`leave/${pageId}`);
    addEventListener('pageshow', () => (pageId = newPageId()), { once: true });
}

/**
 * @param {number} epoch
 * @returns {Promise<SceneInfo>}
 */
export async function getSceneInfo(epoch) {
    return parse(await getBytes(`${epoch}/looks`));
}

/**
 * @param {number} epoch
 * @returns {Promise<{objects: NamedSurfaces[], materials: NamedSurfaces[]}>}
 */
export async function getObjects(epoch) {
    return parse(await getBytes(`${epoch}/objects`));
}

/** @param {View | null} view Null: the job's own. */
export function postView(view) {
    return getBytes('view', { method: 'POST', body: JSON.stringify(view) });
}

/** @param {MixChange} change */
export function postMix(change) {
    return getBytes('mix', { method: 'POST', body: JSON.stringify(change) });
}

/** Runs requests one after another, so that a repeated one cannot overtake a later one. */
export class RequestQueue {
    /** @type {Map<unknown, () => Promise<unknown>>} */
    #waiting = new Map();
    busy = false;

    /**
     * @param {unknown} key A request replaces the one that is waiting under the same key.
     * @param {() => Promise<unknown>} request It must not fail.
     */
    async add(key, request) {
        this.#waiting.set(key, request);
        if (this.busy) return;
        this.busy = true;
        for (const [nextKey, next] of this.#waiting) {
            this.#waiting.delete(nextKey);
            await next();
        }
        this.busy = false;
    }

    clear() {
        this.#waiting.clear();
    }
}
