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
 * @property {string} fault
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
 * @property {[Vector, Vector]} bounds
 * @property {Vector} origin
 * @property {number} triangles
 * @property {number} texels
 * @property {number} density
 * @property {number} samples
 * @property {boolean} updated Whether the bake came from an update, which keeps the pages of the one before.
 * @property {boolean} hasProbeVolume
 * @property {LightGroup[]} groups
 * @property {string[]} scenarios
 */

/** The server has gone, or has moved on to another bake. The next status says which. */
export class Outdated extends Error {}

/** @returns {never} */
function giveUp() {
    throw new Outdated();
}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function getBytes(path, options) {
    const response = await fetch(path, options).catch(giveUp);
    if (response.status === 410 || response.status === 403) giveUp();
    if (!response.ok) throw new Error(await response.text());
    return response.arrayBuffer().catch(giveUp);
}

/** @param {string} path */
async function getJson(path) {
    return JSON.parse(new TextDecoder().decode(await getBytes(path)));
}

/** @returns {Promise<Status>} */
export function getStatus() {
    return getJson('status');
}

/**
 * @param {number} epoch
 * @returns {Promise<SceneInfo>}
 */
export function getSceneInfo(epoch) {
    return getJson(`${epoch}/looks`);
}

/** @param {{position: Vector, target: Vector, fov: number, aspect: number} | null} view Null: the job's own. */
export function postView(view) {
    return getBytes('view', { method: 'POST', body: JSON.stringify(view) });
}

/** @param {MixChange} change */
export function postMix(change) {
    return getBytes('mix', { method: 'POST', body: JSON.stringify(change) });
}
