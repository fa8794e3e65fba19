// Copies text for the job, and shows what was copied.
import { element, make } from './dom.js';

/**
 * Only secure origins, such as localhost, have a clipboard, and the browser may refuse it. The text is then selected
 * for the user to copy.
 * @param {string} id Of the element that shows the outcome.
 * @param {string} text
 * @param {string} advice On where to paste it.
 */
export async function copyText(id, text, advice) {
    const copied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
    const outcome = copied ? 'Copied. ' : 'The browser would not copy it. Press Ctrl-C to copy the selected text. ';
    const code = make('code', '', text);
    element(id).replaceChildren(make('p', '', make('b', copied ? 'good' : 'bad', outcome), advice), code);
    element(id).scrollIntoView({ block: 'nearest' });
    if (!copied) getSelection()?.selectAllChildren(code);
}
