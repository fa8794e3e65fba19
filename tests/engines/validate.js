// Runs Khronos's validator over .glb files, and fails if it finds an error in any.
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';

/** @type {{validateBytes(bytes: Uint8Array): Promise<{issues: {messages: {severity: number}[]}}>}} */
const validator = createRequire(import.meta.url)('gltf-validator');

for (const file of process.argv.slice(2)) {
    const { issues } = await validator.validateBytes(new Uint8Array(await readFile(file)));
    for (const message of issues.messages.filter(({ severity }) => severity === 0)) {
        console.error(file, message);
        process.exitCode = 1;
    }
}
