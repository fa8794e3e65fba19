// Uses the viewer as an artist would, in headless Chromium:
//
//     node browser.mjs LIGHTFARM SCENE
import assert from 'node:assert/strict';
import { checkEndings } from './endings.mjs';
import { checkFinishedBake } from './finished.mjs';
import { besideScene, browser, complaints, page, processes } from './harness.mjs';
import { checkLiveBake } from './live.mjs';

try {
    await checkFinishedBake(await checkLiveBake());
    await checkEndings();
    assert.deepEqual(complaints, []);
} catch (error) {
    await page.screenshot({ path: besideScene('failure.png') });
    console.error(complaints.join('\n'));
    throw error;
} finally {
    for (const child of processes) child.kill('SIGKILL');
    await browser.close();
}
