// Uses the viewer as an artist would, in headless Chromium:
//
//     node browser.mjs LIGHTFARM SCENE
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import playwright from '../engines/node_modules/playwright-core/index.js';

const [program, scene] = process.argv.slice(2);
const [job, archive, picture] = ['job.yaml', 'job.h5', 'render.png'].map((name) => path.join(scene, '..', name));
const EXPOSURE = '0.5';
const PIXELS_A_TURN = Math.PI / 0.004; // to look the other way

/** @param {object} keys */
function writeJob(keys) {
    const views = [{ position: [0, 2.2, 4], target: [0, 0.3, 0], fov: 50 }];
    const environment = { color: [1, 1, 1] };
    writeFileSync(job, JSON.stringify({ scene, texels_per_unit: 8, target_error: 0, views, environment, ...keys }));
}

/** @type {import('node:child_process').ChildProcess[]} */
const servers = [];

/**
 * Runs the program until it prints the page's address.
 * @param {...string} words
 * @returns {Promise<string>}
 */
function serve(...words) {
    const server = spawn(program, words, { stdio: ['ignore', 'inherit', 'pipe'] });
    servers.push(server);
    return new Promise((resolve, reject) => {
        server.on('exit', reject).stderr.on('data', (text) => {
            process.stderr.write(text);
            const address = /viewer: (\S+)/.exec(text);
            if (address) resolve(address[1]);
        });
    });
}

async function stopServer() {
    const server = servers[servers.length - 1];
    server.kill('SIGINT');
    assert.equal((await once(server, 'exit'))[0], 0);
}

const browser = await playwright.chromium.launch({
    executablePath: process.env.CHROMIUM
        ?? process.env.PATH?.split(path.delimiter).map((place) => path.join(place, 'chromium')).find(existsSync),
    args: ['--use-angle=swiftshader', '--enable-unsafe-swiftshader', '--disable-quic'],
});
const page = await browser.newPage({ viewport: { width: 1100, height: 480 } });
page.setDefaultTimeout(90_000);
const canvas = page.locator('canvas');

/** @type {string[]} */
const complaints = [];
page.on('pageerror', (error) => complaints.push(error.message));
page.on('console', (message) => {
    if (/GL_INVALID|WebGL: |Content Security/.test(message.text())) complaints.push(message.text());
});

/**
 * @param {string} selector
 * @param {string | RegExp} text
 */
function awaitText(selector, text) {
    return page.locator(selector).filter({ hasText: text }).waitFor();
}

/** @param {string} samples As the page writes them; they tell one edit's bake from the last. */
async function awaitFinished(samples) {
    await awaitText('#facts', `up to ${samples}`);
    await awaitText('#stage', 'Complete');
    await page.locator('canvas[aria-busy=false]').waitFor();
}

async function turnAround() {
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
function decode(png) {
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
function disagreement(a, b) {
    assert.equal(a.length, b.length);
    return a.filter((value, i) => Math.abs(value - b[i]) > 3).length / (0.75 * a.length);
}

/** @param {string} mode @param {...string} flags For `render`. */
async function compareWithRender(mode, ...flags) {
    await page.locator(`#modes label:has([value=${mode}])`).click();
    await page.locator('#exposure').fill(EXPOSURE);
    await page.locator('#exposure').press('Enter');
    await page.getByRole('button', { name: 'View 0' }).click();
    const size = await canvas.evaluate((/** @type {HTMLCanvasElement} */ { width, height }) => `${width}x${height}`);
    flags.push('--size', size, '--exposure', EXPOSURE, '--mode', mode);
    execFileSync(program, ['render', archive, '-o', picture, ...flags]);
    await page.locator('canvas[aria-busy=false]').waitFor();
    const shown = await decode(await canvas.screenshot({ path: `${picture}.viewer.png` }));
    const share = disagreement(shown, await decode(readFileSync(picture)));
    console.log(`${mode}: ${(100 * share).toFixed(1)}% differs from render`);
    // Under `lighting` the page shows the strips, which have no lightmap, as clay. They are 4% of the picture.
    assert.ok(share < (mode === 'lighting' ? 0.08 : 0.04), `${mode}: ${share} of the picture differs from render's`);
    return shown;
}

/** @param {string} address */
async function checkRefusal(address) {
    assert.equal((await page.goto(new URL('/', address).href))?.status(), 403);
    assert.equal(await canvas.count(), 0);
}

/** The job's view never converges, so the wall behind it gets light only if the page's camera steers the bake. */
async function checkSteering() {
    await awaitText('#stage', 'Baking');
    await awaitText('#facts', 'Texels');
    await canvas.click();
    await awaitText('#lux', /\d lux/);
    await awaitText('#workers', /Rank 0.*Mpaths\/s/);

    await page.locator('#steer').uncheck();
    await turnAround();
    await page.waitForTimeout(1500);
    await canvas.click();
    await awaitText('#reading', '<img src=x>');
    assert.equal(await page.locator('#reading img').count(), 0);
    assert.equal(await page.locator('#lux').textContent(), 'Not baked');

    await turnAround();
    await page.locator('#steer').check();
    await turnAround();
    await awaitText('#lux', /^3\.1\d lux$/); // pi, under an open sky of 1 nit
    await page.getByRole('button', { name: 'View 0' }).click();
    await canvas.click({ position: { x: 2, y: 2 } });
}

async function checkEdits() {
    writeJob({ samples: 32, seed: 2 });
    await awaitFinished('32');
    const white = await compareWithRender('lit');

    writeJob({ samples: 32, bouces: 3 });
    await awaitText('#fault', /job\.yaml.*bouces/);
    await awaitText('#stage', 'Complete');

    writeJob({ samples: 48, environment: { color: [0.1, 0.3, 1.5] } });
    await awaitFinished('48');
    assert.ok(await page.locator('#fault').isHidden());
    assert.ok(disagreement(white, await compareWithRender('lit')) > 0.5);
    await compareWithRender('lighting');
}

/** A slider and a colour give the picture of the scenario that they are copied as. */
async function checkMixing() {
    const environment = [{ color: [1, 1, 1], group: '<b>sky' }];
    writeJob({ samples: 40, environment, scenarios: { day: {}, night: { '<b>sky': 0, base: [2, 0, 0] } } });
    await awaitFinished('40');
    const day = await compareWithRender('lit');
    await page.getByLabel('<b>sky: strength').fill('-10');
    await page.getByLabel('base: strength').fill('1');
    await page.getByLabel('base: colour').fill('#ff0000');
    await awaitText('#groups', '[2, 0, 0]');
    await page.waitForTimeout(1000);
    assert.ok(disagreement(day, await compareWithRender('lit', '--scenario', 'night')) > 0.5);

    await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
    await page.getByRole('button', { name: 'Copy this mix' }).click();
    const copied = JSON.parse(`{${await page.evaluate(() => navigator.clipboard.readText())}}`);
    assert.deepEqual(copied, { my_mix: { base: [2, 0, 0], '<b>sky': 0 } });
    await page.getByRole('button', { name: 'day' }).click();
    await page.locator('#groups').filter({ hasNotText: '[2, 0, 0]' }).waitFor();
    await compareWithRender('lit');
}

try {
    writeJob({ samples: 1 << 24 });
    const address = await serve('bake', job, '--device', 'cpu', '--threads', '1', '--serve', '0', '--watch');
    await checkRefusal(address);
    await page.goto(address);
    await checkSteering();
    await checkEdits();
    await checkMixing();
    await stopServer();
    await awaitText('#time-left', 'no longer serving');

    await page.goto(await serve('view', archive, '--scenario', 'night'));
    await awaitFinished('40');
    await compareWithRender('lit', '--scenario', 'night');
    await stopServer();
    assert.deepEqual(complaints, []);
} catch (error) {
    await page.screenshot({ path: path.join(scene, '..', 'failure.png') });
    console.error(complaints.join('\n'));
    throw error;
} finally {
    for (const server of servers) server.kill('SIGKILL');
    await browser.close();
}
