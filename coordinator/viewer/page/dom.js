// Builds elements and formats numbers. Names come from the scene and the job, so they are only ever set as text.

export const whole = new Intl.NumberFormat('en').format;
export const rounded = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 }).format;
export const compact = new Intl.NumberFormat('en', { maximumSignificantDigits: 3, notation: 'compact' }).format;
export const percent = new Intl.NumberFormat('en', { maximumSignificantDigits: 2, style: 'percent' }).format;

/** @param {string} id */
export function element(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function input(id) {
    return /** @type {HTMLInputElement} */ (element(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function make(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
}

/**
 * @param {string} className
 * @param {() => void} clicked
 * @param {...(Node | string)} children
 */
export function makeButton(className, clicked, ...children) {
    const button = make('button', className, ...children);
    button.addEventListener('click', clicked);
    return button;
}

/**
 * Unchanged items are left alone, so that text can be selected while the bake goes on.
 * @param {string} id
 * @param {...(Node | string)} children
 */
export function fill(id, ...children) {
    const [shown, wanted] = [element(id), /** @type {HTMLElement} */ (element(id).cloneNode())];
    wanted.append(...children.filter((child) => child !== ''));
    if (!shown.isEqualNode(wanted)) shown.replaceChildren(...wanted.childNodes);
}

/**
 * @param {string} id
 * @param {Record<string, string>} rows
 */
export function fillList(id, rows) {
    fill(id, ...Object.entries(rows).flatMap(([term, text]) => [make('dt', '', term), make('dd', '', text)]));
}

/**
 * Puts an element over a place in the picture, or hides it.
 * @param {string} id
 * @param {{x: number, y: number} | null} place From -1 to 1, with y up.
 */
export function placeOverPicture(id, place) {
    const marker = element(id);
    marker.hidden = !place;
    if (!place) return;
    Object.assign(marker.style, { left: `${50 + 50 * place.x}%`, top: `${50 - 50 * place.y}%` });
    marker.classList.toggle('leftwards', place.x > 0.5);
}
