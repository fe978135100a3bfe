/** A name has the same colour everywhere, and in every session. */
import { make, styled } from './dom.js';

export const HUES = 36;

/** From 0 to HUES - 1. @param {string} name */
export function hueIndex(name) {
    let hash = 0x811c9dc5;
    for (let i = 0; i < Math.min(name.length, 48); i++)
        hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
    return (Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) >>> 8) % HUES;
}

/** @param {string} name */
export function hueOf(name) {
    return hueIndex(name) * 360 / HUES;
}

/** @param {string} name */
export function swatch(name) {
    return styled(make('span', { className: 'swatch' }), { '--hue': hueOf(name) });
}

/** @param {string | null} choice 'light', 'dark', or none to follow the system */
export function applyTheme(choice) {
    const isDark = choice ? choice === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
    document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
}
