// The text around the picture. Names come from the scene, so they are only ever set as text.

/** @import { SceneInfo, Status, WorkerStatus } from './link.js' */
/** @import { Reading } from './renderer.js' */

const STAGES = {
    preparing: 'Preparing', tracing: 'Baking', finishing: 'Finishing', complete: 'Complete', stopped: 'Stopped',
};

const whole = new Intl.NumberFormat('en').format;
const rounded = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 }).format;
const compact = new Intl.NumberFormat('en', { maximumSignificantDigits: 3, notation: 'compact' }).format;

/** @param {string} id */
export function element(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function input(id) {
    return /** @type {HTMLInputElement} */ (element(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function make(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
}

/**
 * Only secure origins, such as localhost, have a clipboard.
 * @param {string} purpose
 * @param {string} text
 */
export function copyText(purpose, text) {
    if (navigator.clipboard) navigator.clipboard.writeText(text);
    else prompt(purpose, text);
}

/**
 * Unchanged items are left alone, so that text can be selected while the bake goes on.
 * @param {string} id
 * @param {...(Node | string)} children
 */
function fill(id, ...children) {
    const [shown, wanted] = [element(id), /** @type {HTMLElement} */ (element(id).cloneNode())];
    wanted.append(...children);
    if (!shown.isEqualNode(wanted)) shown.replaceChildren(...wanted.childNodes);
}

/**
 * @param {string} id
 * @param {Record<string, string>} rows
 */
function fillList(id, rows) {
    fill(id, ...Object.entries(rows).flatMap(([term, text]) => [make('dt', '', term), make('dd', '', text)]));
}

/** @param {number} seconds */
function duration(seconds) {
    const minutes = Math.round(seconds / 60);
    if (seconds < 90) return `${Math.ceil(seconds)} s`;
    return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/**
 * @param {WorkerStatus} worker
 * @param {boolean} tracing
 */
function workerRow({ rank, host, device, state, paths, pathsPerSecond }, tracing) {
    const work = tracing ? `${rounded(pathsPerSecond / 1e6)} Mpaths/s` : `${compact(paths)} paths`;
    const news = state === 'tracing' ? work : state;
    return make(
        'li', state,
        make('p', 'pair', make('span', '', device || 'Opening its device')),
        make('p', 'pair quiet', make('span', '', `Rank ${rank} on ${host}`), make('span', '', news)),
    );
}

/**
 * Kernels that are not cached may take a minute to compile, and only a first answer shows that they are done.
 * @param {number} raysPerSecond
 * @param {WorkerStatus[]} workers
 */
function speed(raysPerSecond, workers) {
    const waiting = !raysPerSecond && workers.some(({ backend, state }) => backend === 'opencl' && state !== 'lost');
    return waiting ? 'Preparing the OpenCL kernels' : `${rounded(raysPerSecond / 1e6)} Mrays/s`;
}

/** @param {Status} status */
export function showStatus({ title, stage, live, fraction, secondsLeft, raysPerSecond, workers, warnings }) {
    const tracing = stage === 'tracing';
    const percent = stage === 'preparing' ? '' : `${Math.floor(100 * fraction)}%`;
    document.title = `${tracing ? `${percent} · ` : ''}${title} · Lightfarm`;
    document.body.dataset.stage = stage;
    fill('title', title);
    fill('stage', STAGES[stage]);
    fill('percent', percent);
    element('progress').setAttribute('value', String(stage === 'preparing' ? 0 : fraction));
    fill('time-left', tracing && secondsLeft >= 0 ? `${duration(secondsLeft)} left` : '');
    fill('speed', tracing ? speed(raysPerSecond, workers) : '');
    element('steering').hidden = !live;
    fill('workers', ...workers.map((worker) => workerRow(worker, tracing)));
    fill('warnings', ...warnings.map((text) => make('li', '', text)));
    element('warning-section').hidden = !warnings.length;
}

export function showGone() {
    const { stage } = document.body.dataset;
    if (stage !== 'complete' && stage !== 'stopped') fill('stage', 'No answer');
    fill('time-left', 'Lightfarm is no longer serving this page.');
    fill('speed');
    element('steering').hidden = true;
}

/** @param {string} message */
export function showFault(message) {
    fill('fault', message);
    element('fault').hidden = !message;
}

/**
 * @param {SceneInfo} info
 * @param {(index: number) => void} chooseCamera
 */
export function showSceneInfo({ triangles, texels, density, pages, samples, cameras }, chooseCamera) {
    const [width, height] = pages[0] ?? [0, 0];
    fillList('facts', {
        Triangles: whole(triangles),
        Texels: whole(texels),
        Density: `${rounded(density)} a unit`,
        Pages: `${pages.length > 1 ? `${pages.length}, the first ` : ''}${width} × ${height}`,
        Samples: `up to ${whole(samples)}`,
    });
    const buttons = cameras.map((_, index) => make('button', '', `View ${index}`));
    buttons.forEach((button, index) => button.addEventListener('click', () => chooseCamera(index)));
    element('cameras').replaceChildren(...buttons);
}

/**
 * @param {string} mode
 * @param {number} samples
 */
export function showLegend(mode, samples) {
    element('legend').hidden = mode !== 'error' && mode !== 'samples';
    fill('legend-low', mode === 'error' ? '0.1%' : '1');
    fill('legend-high', mode === 'error' ? '100%' : whole(samples));
}

/**
 * @param {Reading | undefined} reading
 * @param {SceneInfo} info
 */
export function showReading(reading, { names, samples }) {
    element('meter-hint').hidden = Boolean(reading);
    element('lux').hidden = !reading;
    if (!reading) return fillList('reading', {});
    const [red, green, blue] = reading.lux;
    const lux = reading.lit ? `${rounded(0.2126 * red + 0.7152 * green + 0.0722 * blue)} lux` : 'Not baked';
    const exact = reading.samples < 12 || Number.isInteger(Math.log2(reading.samples));
    const error = reading.error < 1e-4 ? 'under 0.01%' : `${Number((100 * reading.error).toPrecision(2))}%`;
    fill('lux', lux);
    fill('marker-text', lux);
    fillList('reading', {
        Object: names[reading.surface],
        ...(reading.lit && { RGB: reading.lux.map(rounded).join('  ·  ') }),
        Samples: `${exact ? '' : 'about '}${whole(Math.min(reading.samples, exact ? Infinity : samples))}`,
        ...(reading.samples && { Error: error }),
        ...(reading.buried && { State: 'inside a solid' }),
    });
}

/** @param {{x: number, y: number} | null} place From -1 to 1, with y up. */
export function showMarker(place) {
    const marker = element('marker');
    marker.hidden = !place;
    if (place) Object.assign(marker.style, { left: `${50 + 50 * place.x}%`, top: `${50 - 50 * place.y}%` });
}
