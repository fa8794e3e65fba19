// What the page shows when a bake ends: by itself over a poor link, by Ctrl-C on several ranks, and by a fault.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, readdirSync, rmSync } from 'node:fs';
import { awaitText, besideScene, compareWithRender, page, serve, writeJob } from './harness.mjs';
import { PoorLink } from './poor_link.mjs';

const FLAGS = ['--device', 'cpu', '--threads', '1', '--serve', '0'];
const STOPPED = 75;

/** The bake is short, so a second page, which only polls once, keeps the server there until the real one has loaded. */
async function checkPoorLink() {
    const job = besideScene('short.yaml');
    writeJob(job, { samples: 64 });
    const { address, status, awaitLog } = await serve('bake', job, ...FLAGS);
    await fetch(`${address}status/1/0`);
    const link = new PoorLink(address);
    try {
        link.carries = 'page';
        await page.goto(await link.open());
        await awaitText('#note', /saved in .*short\.h5\. +The page is fetching them/);
        link.carries = 'nothing';
        await fetch(`${address}leave/1`, { method: 'POST' });
        await awaitText('#stage', 'No answer');
        await awaitLog(/waiting for the viewer's page/);
        link.carries = 'all';
        assert.equal(await status, 0);
        await awaitText('#stage', 'Complete');
        await awaitText('#note', /saved in .*short\.h5\. +Lightfarm is no longer serving/);
        assert.ok(link.cuts >= 5);
        await compareWithRender(besideScene('short.h5'), 'lit');
        await page.getByText('Objects and their texels').click();
        await awaitText('#objects', 'Floor');
    } finally {
        link.close();
    }
}

/**
 * @param {number} pid
 * @returns {number[]}
 */
function descendants(pid) {
    const tasks = readdirSync(`/proc/${pid}/task`);
    const lists = tasks.map((task) => readFileSync(`/proc/${pid}/task/${task}/children`, 'utf8'));
    return lists.join(' ').split(' ').filter(Boolean).map(Number).flatMap((child) => [child, ...descendants(child)]);
}

/**
 * @param {number} launcher
 * @param {number} rank
 */
function pidOfRank(launcher, rank) {
    /** @param {number} pid */
    const variablesOf = (pid) => readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0');
    return descendants(launcher).reverse().find((pid) => variablesOf(pid).includes(`OMPI_COMM_WORLD_RANK=${rank}`))
        ?? assert.fail(`There is no rank ${rank}`);
}

async function checkSeveralRanks() {
    const job = besideScene('ranks.yaml');
    writeJob(job, { samples: 1 << 24, bounced: 'traced' });
    const { child, address, status } = await serve('bake', job, ...FLAGS, '--ranks', '3');
    try {
        await page.goto(address);
        for (const rank of [0, 1, 2]) await awaitText('#workers li', new RegExp(`Rank ${rank} on .*[1-9]\\d* Mpaths/s`));
        process.kill(pidOfRank(child.pid ?? 0, 2), 'SIGKILL');
        await awaitText('#workers .lost', /Rank 2.*lost$/);
    } finally {
        child.kill('SIGINT');
    }
    assert.equal(await status, STOPPED);
    await awaitText('#stage', 'Stopped');
    await awaitText('#note', /saved in .*ranks\.h5\. .* resumes it\. Lightfarm is no longer serving/);
    const news = await page.locator('#workers .pair > :last-child').allInnerTexts();
    assert.match(news.join(), /^[1-9][^,]* paths,[1-9][^,]* paths,lost$/);
}

/** The archive's folder goes away, so the bake cannot be saved. */
async function checkFailure() {
    const [job, folder] = ['unsaved.yaml', 'folder'].map(besideScene);
    mkdirSync(folder);
    writeJob(job, { samples: 1 << 24 });
    const { child, address, status } = await serve('bake', job, '-o', `${folder}/a.h5`, ...FLAGS);
    await page.goto(address);
    await awaitText('#stage', 'Baking');
    rmSync(folder, { recursive: true });
    child.kill('SIGINT');
    assert.equal(await status, 1);
    await awaitText('#stage', 'Ended');
    await awaitText('#fault', 'a.h5');
}

export async function checkEndings() {
    await checkPoorLink();
    await checkSeveralRanks();
    await checkFailure();
}
