// The scene's figures.
import { fillList, percent, rounded, whole } from './dom.js';

/** @param {import('./link.js').SceneInfo} info */
export function showFacts({ triangles, texels, density, pages, samples, targetError, probes }) {
    const [width, height] = pages[0] ?? [0, 0];
    fillList('facts', {
        Triangles: whole(triangles),
        Texels: whole(texels),
        Density: `${rounded(density)} texels a unit`,
        Pages: `${pages.length}, ${pages.length > 1 ? 'the first ' : 'of '}${width} × ${height}`,
        Samples: `up to ${whole(samples)}`,
        'Target error': targetError ? percent(targetError) : 'none',
        Probes: probes ? whole(probes) : 'none',
    });
}
