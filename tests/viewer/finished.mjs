// The page of `lightfarm view`: its modes, its controls and its lists.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import {
    SMALL, awaitCameraAt, awaitFinished, awaitPicture, awaitText, besideScene, canvas, compareWithRender, decode,
    disagreement, page, picture, press, program, scene, serve,
} from './harness.mjs';

const CHEST = "Kids' <b>chest";

/**
 * Returns the share of the picture whose colour passes a test.
 * @param {(red: number, green: number, blue: number) => boolean} test
 */
async function shareOfPicture(test) {
    const pixels = await picture();
    let count = 0;
    for (let at = 0; at < pixels.length; at += 4) count += Number(test(pixels[at], pixels[at + 1], pixels[at + 2]));
    return count / (pixels.length / 4);
}

/** @param {string} selector */
async function boxOf(selector) {
    return (await page.locator(selector).boundingBox()) ?? assert.fail(`${selector} is hidden`);
}

async function copiedView() {
    await press('Copy this view');
    await awaitText('#copied-view', 'Copied');
    return page.evaluate(() => navigator.clipboard.readText());
}

/** Looks up the colour in the middle of the picture on the legend's bar, and reads the error from the bar's ticks. */
async function checkErrorLegend() {
    await page.keyboard.press('4');
    await awaitText('#legend', /logarithmic.*target 0\.2%/s);
    await canvas.click();
    await awaitText('#marker', 'error');
    const measured = parseFloat((await page.locator('#marker').innerText()).slice('error'.length));
    const [pixels, { width, height }] = [await picture(), await boxOf('canvas')];
    const middle = 4 * (Math.floor(height / 2) * width + Math.floor(width / 2));
    const bar = await boxOf('#ramp');
    const ramp = await decode(await page.screenshot({ clip: { ...bar, y: bar.y + 6, height: 1 } }));
    /** @param {Uint8Array} rgba @param {number} at */
    const hue = (rgba, at) => [0, 1, 2].map((i) => rgba[at + i] / Math.max(...rgba.subarray(at, at + 3)));
    const misfits = Array.from({ length: ramp.length / 4 }, (_, x) =>
        Math.hypot(...hue(ramp, 4 * x).map((value, i) => value - hue(pixels, middle)[i])));
    const [one, ten] = await Promise.all(['1%', '10%'].map((text) => boxOf(`#ticks :text-is("${text}")`)));
    const [oneAt, tenAt] = [one, ten].map((box) => box.x + box.width / 2 - bar.x);
    const read = 10 ** ((misfits.indexOf(Math.min(...misfits)) - oneAt) / (tenAt - oneAt));
    assert.ok(Math.abs(Math.log(read / measured)) < 0.3, `The legend gives ${read}%, and the meter ${measured}%`);
}

async function checkHiddenMarker() {
    await page.keyboard.press('1');
    await canvas.click();
    await awaitText('#reading', 'Floor');
    await page.locator('#marker').waitFor();
    await press('View 1');
    await page.locator('#marker').waitFor({ state: 'hidden' });
    await press('Start');
    await page.locator('#marker').waitFor();
}

async function checkExposureField() {
    const field = page.locator('#exposure');
    for (const [typed, shown] of [['0,25', '0.25'], ['0', '0.25'], ['-3', '0.25'], ['', '0.25']]) {
        await field.fill(typed);
        await field.press('Enter');
        assert.equal(await field.inputValue(), shown);
    }
    await page.keyboard.press('2');
    await awaitText('#legend-title', 'Lighting');
    await page.locator('#stops').press('ArrowRight');
    assert.equal(await field.inputValue(), '0.259');
}

async function checkCopying() {
    const entry = await copiedView();
    const jobs = {
        'pasted.json': `{"scene": ${JSON.stringify(scene)}, "texels_per_unit": 1, "views": [${entry}]}`,
        'pasted.yaml': `scene: ${scene}\ntexels_per_unit: 1\nviews:\n  - ${entry}\n`,
    };
    for (const [name, text] of Object.entries(jobs)) {
        writeFileSync(besideScene(name), text);
        execFileSync(program, ['check', besideScene(name)], { stdio: 'ignore' });
    }
    assert.deepEqual(JSON.parse(jobs['pasted.json']).views[0].position, [0, 2.2, 4]);

    await page.evaluate(() => (navigator.clipboard.writeText = () => Promise.reject(new Error('refused'))));
    await press('Copy this view');
    await awaitText('#copied-view', 'would not copy');
    assert.equal(await page.evaluate(() => String(getSelection())), entry);
}

async function checkReload() {
    await press('View 1');
    await page.keyboard.press('3');
    await page.waitForURL(/mode=texels/);
    await awaitCameraAt([-1.5, 1.5, -3]);
    const before = await picture();
    await page.reload();
    await awaitFinished('40');
    await awaitText('#legend-title', 'Texels');
    assert.ok(disagreement(before, await picture()) < 0.005);
}

async function checkZoomingOut() {
    await canvas.evaluate((element) => {
        for (let i = 0; i < 200; i++) element.dispatchEvent(new WheelEvent('wheel', { deltaY: 500 }));
    });
    assert.ok(Math.hypot(...JSON.parse(await copiedView()).position) < 1000);
}

/** The second view has the back of a double-sided leaf, and the chest is inside out. */
async function checkWarningsAndBackFaces() {
    /** @param {number} red @param {number} green @param {number} blue */
    const isRed = (red, green, blue) => red > 2 * green && red > 2 * blue;
    await press('View 1');
    await page.keyboard.press('6');
    assert.ok((await shareOfPicture((red, _, blue) => blue > 2 * red)) > 0.02);
    await press('Start');
    assert.ok((await shareOfPicture(isRed)) < 0.001);
    const warning = page.locator('#warnings li', { hasText: 'inside out' });
    await warning.getByRole('button', { name: CHEST }).waitFor();
    await warning.getByRole('button', { name: 'Show me' }).click();
    await awaitText('#pin', CHEST);
    await canvas.click();
    await awaitText('#reading', CHEST);
    assert.ok((await shareOfPicture(isRed)) > 0.05);
    assert.equal(await page.locator('#warnings b, #pin b').count(), 0);
}

/** @param {string} job */
async function checkObjects(job) {
    /** @type {{name: string, texels: number}[]} */
    const nodes = JSON.parse(String(execFileSync(program, ['check', job, '--objects', '--json']))).nodes;
    await page.getByText('Objects and their texels').click();
    await awaitText('#objects li:first-child', `${nodes[0].name}${nodes[0].texels.toLocaleString('en')} ·`);
    await page.locator('#object-filter').fill('PROP');
    await awaitText('#objects', /^Propno lightmap$/);
    await page.locator('#objects button').click();
    await canvas.click();
    await awaitText('#reading', 'Prop');
    await awaitText('#meter-hint', 'from the probes');
}

/** Only red light is on, so a probe without its light would add blue-grey. */
async function checkProbes() {
    await press('Start');
    await page.keyboard.press('2');
    const without = await picture();
    await page.keyboard.press('7');
    assert.ok(disagreement(without, await picture()) > 0.01);
    const clay = without.filter((blue, at) => at % 4 === 2 && blue > 100).length / (without.length / 4);
    assert.ok((await shareOfPicture((_red, _green, blue) => blue > 100)) <= clay);
}

async function checkSmallWindow() {
    await page.setViewportSize({ width: 800, height: 600 });
    await page.keyboard.press('4');
    await awaitPicture();
    const cut = await page.locator('body, body *').evaluateAll((elements) => elements
        .filter((element) => element.clientWidth && !element.closest('.marker'))
        .filter((element) => element.scrollWidth > element.clientWidth && !element.closest('#scale'))
        .map((element) => element.outerHTML.slice(0, 80)));
    assert.deepEqual(cut, []);
    await page.setViewportSize(SMALL);
}

/** @param {string} archive */
export async function checkFinishedBake(archive) {
    const server = await serve('view', archive, '--scenario', 'night');
    await page.goto(server.address);
    await awaitFinished('40');
    await compareWithRender(archive, 'lit', '--scenario', 'night');
    await checkProbes();
    await checkErrorLegend();
    await checkHiddenMarker();
    await checkExposureField();
    await checkCopying();
    await checkReload();
    await checkZoomingOut();
    await checkWarningsAndBackFaces();
    await checkObjects(besideScene('job.yaml'));
    await checkSmallWindow();
    server.child.kill('SIGINT');
    assert.equal(await server.status, 0);
}
