// Runs the program and headless Chromium for browser.mjs, and reads what the page shows.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import playwright from '../engines/node_modules/playwright-core/index.js';

export const [program, scene] = process.argv.slice(2);
export const SMALL = { width: 1100, height: 480 };
export const FIRST_VIEW = { position: [0, 2.2, 4], target: [0, 0.3, 0], fov: 50 };
const EXPOSURE = '0.5';
const PIXELS_A_TURN = Math.PI / 0.004; // to look the other way

/** @param {string} name */
export function besideScene(name) {
    return path.join(scene, '..', name);
}

/**
 * @param {string} job
 * @param {object} keys
 */
export function writeJob(job, keys) {
    const usual = { scene, texels_per_unit: 8, target_error: 0, views: [FIRST_VIEW], environment: { color: [1, 1, 1] } };
    writeFileSync(job, JSON.stringify({ ...usual, ...keys }));
}

/** @type {import('node:child_process').ChildProcess[]} */
export const processes = [];

/**
 * Runs the program until it prints the page's address.
 * @param {...string} words
 */
export async function serve(...words) {
    const child = spawn(program, words, { stdio: ['ignore', 'inherit', 'pipe'] });
    const status = once(child, 'close').then(([code]) => code);
    let log = '';
    processes.push(child);
    child.stderr.on('data', (text) => (log += text)).pipe(process.stderr, { end: false });
    /** @param {RegExp} pattern */
    const awaitLog = async (pattern) => {
        for (let ended = false; !pattern.test(log); ) {
            assert.ok(!ended, `The program ended without saying ${pattern}`);
            ended = await Promise.race([once(child.stderr, 'data').then(() => false), status.then(() => true)]);
        }
        return pattern.exec(log) ?? [];
    };
    const [, address] = await awaitLog(/viewer: (\S+)\n/);
    return { child, status, address, awaitLog };
}

/** @typedef {Awaited<ReturnType<typeof serve>>} Server */

export const browser = await playwright.chromium.launch({
    executablePath: process.env.CHROMIUM
        ?? process.env.PATH?.split(path.delimiter).map((place) => path.join(place, 'chromium')).find(existsSync),
    args: ['--use-angle=swiftshader', '--enable-unsafe-swiftshader', '--disable-quic'],
});
export const page = await browser.newPage({ viewport: SMALL });
page.setDefaultTimeout(90_000);
await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
export const canvas = page.locator('canvas');

/** @type {string[]} */
export const complaints = [];
page.on('pageerror', (error) => complaints.push(error.message));
page.on('console', (message) => {
    if (/GL_INVALID|WebGL: |Content Security/.test(message.text())) complaints.push(message.text());
});

/**
 * @param {string} selector
 * @param {string | RegExp} text
 */
export function awaitText(selector, text) {
    return page.locator(selector).filter({ hasText: text }).waitFor();
}

/** @param {string} samples As the page writes them; they tell one edit's bake from the last. */
export async function awaitFinished(samples) {
    await awaitText('#facts', `up to ${samples}`);
    await awaitText('#stage', 'Complete');
    await awaitPicture();
}

/** The page says whether it is busy in each frame. */
export async function awaitPicture() {
    await page.evaluate(() => new Promise(requestAnimationFrame));
    await page.locator('canvas[aria-busy=false]').waitFor();
}

/** @param {number[]} position Which the page's address then has. */
export function awaitCameraAt(position) {
    return page.waitForURL(({ hash }) => {
        const view = new URLSearchParams(hash.slice(1)).get('view')?.split(',').map(Number) ?? [];
        return position.every((value, i) => Math.abs(value - view[i]) < 1e-3);
    });
}

/** @param {string} name */
export function press(name) {
    return page.getByRole('button', { name, exact: true }).click();
}

export async function turnAround() {
    const { x, y } = /** @type {{x: number, y: number}} */ (await canvas.boundingBox());
    await page.mouse.move(x + 2, y + 100);
    await page.mouse.down({ button: 'right' });
    await page.mouse.move(x + 2 + PIXELS_A_TURN, y + 100);
    await page.mouse.up({ button: 'right' });
}

/**
 * @param {Buffer} png
 * @returns {Promise<Uint8Array>} RGBA.
 */
export function decode(png) {
    return page.evaluate(async (bytes) => {
        const image = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
        const context = new OffscreenCanvas(image.width, image.height).getContext('2d');
        context?.drawImage(image, 0, 0);
        return new Uint8Array(context?.getImageData(0, 0, image.width, image.height).data ?? []);
    }, [...png]);
}

/**
 * Of the channels of two pictures, the share that differs by more than rounding would; edges always do.
 * @param {Uint8Array} a
 * @param {Uint8Array} b
 */
export function disagreement(a, b) {
    assert.equal(a.length, b.length);
    return a.filter((value, i) => Math.abs(value - b[i]) > 3).length / (0.75 * a.length);
}

/** Returns the picture's pixels, without what lies over it. */
export async function picture() {
    await awaitPicture();
    const address = await canvas.evaluate((/** @type {HTMLCanvasElement} */ element) => new Promise((resolve) => {
        document.getElementById('automatic')?.dispatchEvent(new Event('change')); // It is readable only as it is drawn.
        requestAnimationFrame(() => resolve(element.toDataURL()));
    }));
    return decode(Buffer.from(address.split(',')[1], 'base64'));
}

/**
 * @param {string} archive
 * @param {string} mode
 * @param {...string} flags For `render`.
 */
export async function compareWithRender(archive, mode, ...flags) {
    await page.locator(`#modes label:has([value=${mode}])`).click();
    await page.locator('#exposure').fill(EXPOSURE);
    await page.locator('#exposure').press('Enter');
    await press('View 0');
    const size = await canvas.evaluate((/** @type {HTMLCanvasElement} */ { width, height }) => `${width}x${height}`);
    flags.push('--size', size, '--exposure', EXPOSURE, '--mode', mode);
    execFileSync(program, ['render', archive, '-o', besideScene('render.png'), ...flags]);
    const shown = await picture();
    const share = disagreement(shown, await decode(readFileSync(besideScene('render.png'))));
    console.log(`${mode}: ${(100 * share).toFixed(1)}% differs from render`);
    // Under `lighting` the page shows the strips, which have no lightmap, as clay. They are 4% of the picture.
    assert.ok(share < (mode === 'lighting' ? 0.08 : 0.04), `${mode}: ${share} of the picture differs from render's`);
    return shown;
}
