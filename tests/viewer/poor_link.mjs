// A proxy on loopback that stands for a poor tunnel. It is slow, it has a port of its own, and it can go down.
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { setTimeout as pause } from 'node:timers/promises';

// 16 KiB every 20 ms
const PIECE = 16 << 10;
const DELAY = 20;

export class PoorLink {
    /** @type {'nothing' | 'page' | 'all'} The page alone is its files and its status, without the bake. */
    carries = 'all';
    cuts = 0;
    /** @type {Set<string>} */
    #cutPaths = new Set();

    /** @param {string} address Of the viewer. */
    constructor(address) {
        this.target = new URL(address);
        this.server = createServer((question, answer) => this.#relay(question, answer).catch(() => answer.destroy()));
    }

    /** Returns the viewer's address at this end of the link. */
    async open() {
        await once(this.server.listen(0, '127.0.0.1'), 'listening');
        const { port } = /** @type {import('node:net').AddressInfo} */ (this.server.address());
        return `http://127.0.0.1:${port}${this.target.pathname}`;
    }

    close() {
        this.server.close().closeAllConnections();
    }

    /**
     * The first answer to each request for a part of the bake is cut off halfway.
     * @param {import('node:http').IncomingMessage} question
     * @param {import('node:http').ServerResponse} answer
     */
    async #relay(question, answer) {
        const { url: path = '', method, headers } = question;
        const isOfBake = /^\/\w+\/\d+\//.test(path);
        if (this.carries === 'nothing' || (this.carries === 'page' && isOfBake)) return answer.destroy();
        const onward = request(this.target, { path, method, headers, agent: false });
        const [reply] = await once(question.pipe(onward), 'response');
        const body = Buffer.concat(await reply.toArray());
        const cutting = isOfBake && !this.#cutPaths.has(path);
        const sent = cutting ? body.subarray(0, body.length / 2) : body;
        this.#cutPaths.add(path);
        answer.writeHead(reply.statusCode, reply.headers);
        for (let at = 0; at < sent.length; at += PIECE) {
            answer.write(sent.subarray(at, at + PIECE));
            await pause(DELAY);
        }
        this.cuts += Number(cutting);
        return cutting ? answer.destroy() : answer.end();
    }
}
