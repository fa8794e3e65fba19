// Draws an export through its own loader script in headless Chromium, and saves linear RGBA floats, bottom row first:
//
//     node draw.js three|babylon EXPORT_FOLDER SHOT_AS_JSON OUTPUT
import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { once } from 'node:events';
import path from 'node:path';
import { build } from 'esbuild';
import { chromium } from 'playwright-core';

const [engine, folder, shot, output] = process.argv.slice(2);
const here = import.meta.dirname;
const bundle = await build({
    entryPoints: [path.join(here, 'pages', `${engine}.js`)],
    alias: { [`lightmaps-${engine}`]: path.resolve(folder, 'lightmaps.js') },
    nodePaths: [path.join(here, 'node_modules')],
    tsconfigRaw: {},
    bundle: true,
    format: 'esm',
    write: false,
});

const server = createServer(async (request, response) => {
    const { url = '' } = request;
    const file = path.join(folder, path.basename(url));
    if (request.method === 'POST') response.end(await writeFile(output, request));
    else if (url === '/') response.setHeader('Content-Type', 'text/html').end('<link rel="icon" href="data:,">');
    else if (url === '/page.js') response.setHeader('Content-Type', 'text/javascript').end(bundle.outputFiles[0].text);
    else if (existsSync(file)) response.end(await readFile(file));
    else response.writeHead(404).end();
});
await once(server.listen(0, '127.0.0.1'), 'listening');

const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM
        ?? process.env.PATH?.split(path.delimiter).map((place) => path.join(place, 'chromium')).find(existsSync),
    args: ['--use-angle=swiftshader', '--enable-unsafe-swiftshader', '--disable-quic',
        '--enable-unsafe-webgpu', '--use-webgpu-adapter=swiftshader'],
});
try {
    const page = await browser.newPage();
    page.on('console', (message) => {
        console.error(message.text());
        if (message.type() === 'error') process.exitCode = 1;
    });
    await page.goto(`http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}/`);
    await page.evaluate(async ([url, json]) => {
        const floats = await (await import(url)).draw(JSON.parse(json));
        await fetch('/picture', { method: 'POST', body: floats });
    }, ['/page.js', shot]);
} finally {
    await browser.close();
    server.close();
}
