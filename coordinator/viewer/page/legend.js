// The buttons that choose a mode, and the legend over the picture that explains it.
import { isShortcut } from './controls.js';
import { element, fill, make } from './dom.js';
import { MODES, RAMP } from './modes.js';

/** @import { SceneInfo } from './link.js' */
/** @import { Mode, Scale } from './modes.js' */

/**
 * @param {Mode} first
 * @param {(mode: Mode) => void} chosen
 */
export function offerModes(first, chosen) {
    const radios = MODES.map((mode, index) => {
        const radio = Object.assign(document.createElement('input'), { type: 'radio', name: 'mode', value: mode.name });
        radio.checked = mode === first;
        radio.addEventListener('change', () => chosen(mode));
        element('modes').append(Object.assign(make('label', '', radio, mode.label), { title: `Key ${index + 1}` }));
        return radio;
    });
    addEventListener('keydown', (event) => {
        const digit = /^(?:Digit|Numpad)(\d)$/.exec(event.code); // Some keyboards need Shift for the digits themselves.
        if (digit && isShortcut(event)) radios[Number(digit[1]) - 1]?.click();
    });
}

/**
 * @param {Scale} scale
 * @param {number} value
 * @param {string} text
 */
function tick({ low, high }, value, text) {
    const mark = make('span', '', text);
    mark.style.left = `${100 * Math.max(0, Math.min(Math.log(value / low) / Math.log(high / low), 1))}%`;
    return mark;
}

/** @param {[string, string]} swatch */
function swatchItem([colour, text]) {
    const patch = make('i', '');
    patch.style.background = colour;
    return make('li', '', patch, text);
}

/**
 * @param {Mode} mode
 * @param {SceneInfo} info
 */
export function showLegend(mode, info) {
    const scale = mode.scale?.(info);
    element('legend').hidden = false;
    fill('legend-title', mode.label);
    fill('caption', mode.caption(info));
    fill('swatches', ...mode.swatches.map(swatchItem));
    element('scale').hidden = !scale;
    if (!scale) return;
    element('ramp').style.background = `linear-gradient(to right, ${RAMP})`;
    fill('goal', scale.goal ? tick(scale, scale.goal.value, scale.goal.text) : '');
    fill('ticks', ...scale.ticks.map((value) => tick(scale, value, scale.format(value))));
}
