// The page of a bake under --watch: steering, edits and mixing.
import assert from 'node:assert/strict';
import {
    FIRST_VIEW, awaitCameraAt, awaitFinished, awaitText, besideScene, canvas, compareWithRender, disagreement, page,
    press, serve, turnAround, writeJob,
} from './harness.mjs';

const [job, archive] = ['job.yaml', 'job.h5'].map(besideScene);
const ENDLESS = 1 << 24;

/** @param {string} address */
async function checkAddress(address) {
    assert.equal((await page.goto(new URL('/', address).href))?.status(), 403);
    assert.equal(await canvas.count(), 0);
    await page.goto(address.slice(0, -1));
    assert.ok(page.url().startsWith(address));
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
    assert.equal(await page.locator('#lux').textContent(), 'Not baked yet');

    await turnAround();
    await page.locator('#steer').check();
    await turnAround();
    await awaitText('#lux', /^3\.1\d lux$/); // pi, under an open sky of 1 nit
}

/** @param {import('./harness.mjs').Server} server */
async function checkSuspending({ child }) {
    child.kill('SIGSTOP');
    await awaitText('#stage', 'No answer');
    assert.doesNotMatch(await page.locator('aside').innerText(), /left|\/s/);
    child.kill('SIGCONT');
    await awaitText('#workers', 'Mpaths/s');
}

/** The meter is still on the wall, which an endless bake does not reach while the camera looks away. */
async function checkMeterOutOfSight() {
    await page.locator('#steer').uncheck();
    await press('View 0');
    writeJob(job, { samples: ENDLESS, environment: { color: [2, 2, 2] } });
    await awaitText('#lux', /^3\.1\d lux \(old\)$/);
    await page.locator('#steer').check();
    const views = [{ position: [3, 3, 3], target: [0, 0, 0] }];
    writeJob(job, { samples: 24, environment: { color: [2, 2, 2] }, views });
    await awaitText('#lux', /^6\.[23]\d* lux$/);
}

/** The last edit replaced the job's view. */
async function checkWayBack() {
    await press('View 0');
    await awaitCameraAt([3, 3, 3]);
    await press('Start');
    await awaitCameraAt(FIRST_VIEW.position);
}

async function checkEdits() {
    writeJob(job, { samples: 32, seed: 2 });
    await awaitFinished('32');
    await awaitText('#note', /^The lightmaps are saved in .*job\.h5\.$/);
    const white = await compareWithRender(archive, 'lit');

    writeJob(job, { samples: 32, bouces: 3 });
    await awaitText('#fault', /job\.yaml.*bouces/);
    await awaitText('#stage', 'Complete');

    writeJob(job, { samples: 48, environment: { color: [0.1, 0.3, 1.5] } });
    await awaitFinished('48');
    assert.ok(await page.locator('#fault').isHidden());
    assert.ok(disagreement(white, await compareWithRender(archive, 'lit')) > 0.5);
    await compareWithRender(archive, 'lighting');
}

/** A slider and a colour give the picture of the scenario that they are copied as. */
async function checkMixing() {
    const keys = {
        target_error: 0.002,
        views: [FIRST_VIEW, { position: [-1.5, 1.5, -3], target: [0, 0, -0.6] }], // The second is behind the banner.
        environment: [{ color: [1, 1, 1], group: '<b>sky' }],
        scenarios: { day: {}, night: { '<b>sky': 0, base: [2, 0, 0] } },
    };
    writeJob(job, { ...keys, samples: 36 });
    await awaitFinished('36');
    const day = await compareWithRender(archive, 'lit');
    await page.getByLabel('<b>sky: strength').fill('-10');
    await page.getByLabel('base: strength').fill('1');
    await page.getByLabel('base: colour').fill('#ff0000');
    await awaitText('#groups', '[2, 0, 0]');
    assert.ok(disagreement(day, await compareWithRender(archive, 'lit', '--scenario', 'night')) > 0.5);

    await press('Copy this mix');
    await awaitText('#copied-mix', 'Copied');
    const copied = JSON.parse(`{${await page.evaluate(() => navigator.clipboard.readText())}}`);
    assert.deepEqual(copied, { my_mix: { base: [2, 0, 0], '<b>sky': 0 } });
    await press('day');
    await awaitText('[aria-pressed=true]', 'day');
    await compareWithRender(archive, 'lit');

    await press('night');
    await awaitText('[aria-pressed=true]', 'night');
    writeJob(job, { ...keys, samples: 40 });
    await awaitFinished('40');
    await awaitText('[aria-pressed=true]', 'night');
}

/** Returns the archive that it leaves. */
export async function checkLiveBake() {
    writeJob(job, { samples: ENDLESS });
    const server = await serve('bake', job, '--device', 'cpu', '--threads', '1', '--serve', '0', '--watch');
    await checkAddress(server.address);
    await checkSteering();
    await checkSuspending(server);
    await checkMeterOutOfSight();
    await checkWayBack();
    await checkEdits();
    await checkMixing();
    server.child.kill('SIGINT');
    assert.equal(await server.status, 0);
    return archive;
}
