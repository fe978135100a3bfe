/** Images of the rows on the screen, so that scrolling draws only the rows that it brings in. */
import { state } from '../core/state.js';
import { Surface, colors } from './canvas.js';
import { paintRow } from './paint_row.js';
import { pictures } from './pictures.js';
import { tracksOf } from './rows.js';

/** By their rows' keys, each with what it was drawn from. @type {Map<string, { sources: unknown[], canvas: HTMLCanvasElement }>} */
let images = new Map();
/** What all of those were drawn from. @type {unknown[]} */
let sharedSources = [];

/** @param {unknown[]} some @param {unknown[]} others */
function areSame(some, others) {
    return some.length === others.length && some.every((each, i) => each === others[i]);
}

/** While the view moves in time, no image would be used twice, so none is made.
 * @param {Surface} surface @param {ScreenRow[]} screenRows @param {(surface: Surface) => void} paintBackground */
export function paintScrolledRows(surface, screenRows, paintBackground) {
    const earlier = images, shared = [state.session, surface.span.from, surface.span.to, surface.width, colors.page, devicePixelRatio];
    const isStill = areSame(shared, sharedSources);
    [images, sharedSources] = [new Map(), shared];
    for (const { row, y } of screenRows) {
        if (!isStill || row.type !== 'slices' || row.height > surface.height) {
            paintRow(surface, { row, y });
            continue;
        }
        const sources = [row.height, row.lane, ...Object.values(row.depths), ...tracksOf(row).map(track => pictures.get(track))];
        const { sources: before = [], canvas = document.createElement('canvas') } = earlier.get(row.key) ?? {};
        if (!areSame(sources, before)) {
            const own = new Surface(canvas, surface.span, surface.width, row.height);
            paintBackground(own);
            paintRow(own, { row, y: 0 });
        }
        images.set(row.key, { sources, canvas });
        surface.image(canvas, y);
    }
}
