// Shows how the bake is going, and what its workers are doing.
import { compact, element, fill, make, rounded } from './dom.js';

/** @import { Status, WorkerStatus } from './link.js' */

/**
 * What the page knows of the server.
 * @typedef {object} Situation
 * @property {Status | null} status The latest that arrived.
 * @property {boolean} answering
 * @property {number} silence In seconds.
 * @property {boolean} finished Whether the page has the finished lightmaps.
 * @property {string} fault
 */

const STAGES = {
    preparing: ['Preparing', 'The scene is being read and unwrapped.'],
    tracing: ['Baking', ''],
    finishing: ['Finishing', 'The lightmaps are being denoised, stitched and saved.'],
    complete: ['Complete', ''],
    stopped: ['Stopped', 'The same bake command resumes it.'],
};

/** @param {Status | null} status */
export function hasEnded(status) {
    return status?.stage === 'complete' || status?.stage === 'stopped';
}

/**
 * Returns the command that shows an archive, quoted for a shell.
 * @param {string} archive
 */
export function viewCommand(archive) {
    return `lightfarm view ${/^[\w./-]+$/.test(archive) ? archive : `'${archive.replaceAll("'", "'\\''")}'`}`;
}

/** @param {number} seconds */
function duration(seconds) {
    const minutes = Math.round(seconds / 60);
    if (seconds < 90) return `${Math.ceil(seconds)} s`;
    return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/**
 * @param {Status} status Of a bake that has ended.
 * @param {Situation} situation
 */
function endingNote({ stage, live, archive, endsWithBake }, { answering, finished }) {
    const saved = `${live ? `The lightmaps are saved in ${archive}.` : ''} ${STAGES[stage][1]}`;
    if (!finished && answering) return `${saved} The page is fetching them.`;
    if (!finished) return `${saved} The page does not have all of them; “${viewCommand(archive)}” shows them.`;
    if (answering && !endsWithBake) return saved;
    return `${saved} Lightfarm is no longer serving this page, so do not reload it.`;
}

/**
 * @param {Situation} situation
 * @returns {string[]} The headline, and a note on it.
 */
function describe(situation) {
    const { status, answering, silence, finished } = situation;
    if (status?.farewell) return ['Ended', 'Lightfarm has ended, and the light that you see is unfinished.'];
    if (status && hasEnded(status))
        return [answering || finished ? STAGES[status.stage][0] : 'No answer', endingNote(status, situation)];
    if (answering) return status ? STAGES[status.stage] : ['Connecting', ''];
    return [
        'No answer',
        `Lightfarm has not answered for ${duration(silence)}. It may be suspended or have ended, or the connection may `
            + 'be down. The light that you see is unfinished. The page keeps trying.',
    ];
}

/**
 * A speed, or that a worker is starting, is news only while the bake is running.
 * @param {WorkerStatus} worker
 * @param {boolean} running
 */
function workerRow({ rank, host, device, state, paths, pathsPerSecond }, running) {
    const work = running ? `${rounded(pathsPerSecond / 1e6)} Mpaths/s` : `${compact(paths)} paths`;
    const news = state === 'lost' || (state === 'starting' && running) ? state : work;
    return make(
        'li', state,
        make('p', '', device || (running && state !== 'lost' ? 'Opening its device' : 'No device')),
        make('p', 'pair quiet', make('span', '', `Rank ${rank}${host && ` on ${host}`}`), make('span', '', news)),
    );
}

/**
 * Kernels that are not cached may take a minute to compile, and only a first answer shows that they are done.
 * @param {Status} status
 */
function speed({ raysPerSecond, workers }) {
    if (raysPerSecond) return `${rounded(raysPerSecond / 1e6)} Mrays/s`;
    const waiting = workers.some(({ backend, state }) => backend === 'opencl' && state !== 'lost');
    return waiting ? 'Preparing the OpenCL kernels' : '';
}

/**
 * @param {Status} status
 * @param {boolean} answering
 */
function showProgress(status, answering) {
    const { stage, secondsLeft, workers } = status;
    const running = answering && stage === 'tracing';
    const fraction = stage === 'complete' ? 1 : status.fraction;
    const percent = stage === 'preparing' ? '' : `${Math.floor(100 * fraction)}%`;
    fill('title', status.title);
    fill('percent', percent);
    element('progress').setAttribute('value', String(stage === 'preparing' ? 0 : fraction));
    fill('time-left', running && secondsLeft >= 0 ? `${duration(secondsLeft)} left` : '');
    fill('speed', running ? speed(status) : '');
    element('pace').hidden = !running;
    element('steering').hidden = !answering || !status.live || (status.endsWithBake && hasEnded(status));
    fill('workers', ...workers.map((worker) => workerRow(worker, running)));
    return running ? percent : '';
}

/** @param {string} message */
export function showFault(message) {
    fill('fault', message);
}

/** @param {Situation} situation */
export function showStatus(situation) {
    const { status, answering, fault } = situation;
    const [headline, note] = describe(situation);
    fill('stage', headline);
    fill('note', note.trim());
    document.body.dataset.headline = headline;
    showFault(status?.farewell || status?.fault || fault);
    if (status) document.title = `${showProgress(status, answering) || headline} · ${status.title} · Lightfarm`;
}
