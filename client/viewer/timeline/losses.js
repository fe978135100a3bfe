/** Lost events: which rows they concern, and their hatching. */
import { countOf } from '../core/format.js';
import { colors } from './canvas.js';

/** @typedef {import('./canvas.js').Surface} Surface */
/** @typedef {{ left: number, right: number, events: number, isUncounted: boolean, reasons: Set<string | null> }} LossBlock */

/** Losses that are closer than this are drawn, and counted, as one. */
const JOINING_PX = 6, NARROWEST_PX = 2, REACH_PX = 3;

/** By `u` and a utid; `p` and a upid, for a whole process; `g` and a upid, for all in it; `samples`; or `all`. @type {Map<string, Loss[]>} */
let byOwner = new Map();

/** @param {Loss[]} losses */
export function setLosses(losses) {
    byOwner = new Map();
    for (const loss of losses.sort((a, b) => a.start - b.start))
        for (const key of loss.upid ? [loss.utid ? `u${loss.utid}` : `p${loss.upid}`, `g${loss.upid}`] : [loss.reason === 'samples_lost' ? 'samples' : 'all'])
            byOwner.get(key)?.push(loss) ?? byOwner.set(key, [loss]);
}

/** Of any of its threads, by their starts. @param {number | null} upid */
export function lossesOfProcess(upid) {
    return byOwner.get(`g${upid}`) ?? [];
}

/** A loss of a thread shows on it and on its process; one of a process, or of all, on each row of that.
 * @param {Surface} surface @param {Row} row */
function blocksOn(surface, row) {
    const keys = row.type === 'group' ? [`g${row.upid}`, 'all'] : [`u${row.utid}`, `p${row.upid}`, 'all', row.sampleTrack ? 'samples' : ''];
    const losses = keys.flatMap(key => byOwner.get(key) ?? []).filter(loss => loss.start <= surface.span.to && loss.end >= surface.span.from);
    /** @type {LossBlock[]} */
    const blocks = [];
    for (const { start, end, events, reason } of losses.sort((a, b) => a.start - b.start)) {
        const left = Math.floor(surface.x(start));
        let block = blocks.at(-1);
        if (!block || left > block.right + JOINING_PX)
            blocks.push(block = { left, right: left + NARROWEST_PX, events: 0, isUncounted: false, reasons: new Set() });
        block.right = Math.max(block.right, Math.ceil(surface.x(end)));
        block.events += events ?? 0;
        block.isUncounted ||= events === null;
        block.reasons.add(reason);
    }
    return blocks;
}

/** @param {LossBlock} block */
export function lossText({ events, isUncounted, reasons }) {
    if (!events && !isUncounted) // as when the machine slept
        return `A gap with no lost events (${[...reasons].join(', ')})`;
    const count = !isUncounted ? countOf(events, 'event') : events ? `At least ${countOf(events, 'event')}` : 'An unknown number of events';
    return `${count} lost (${[...reasons].join(', ')})`;
}

/** @param {Surface} surface @param {ScreenRow} screenRow */
export function paintLosses(surface, { row, y }) {
    for (const block of byOwner.size ? blocksOn(surface, row) : []) {
        const { left } = block, width = block.right - left;
        surface.hatch(colors.bad, left, y, width, row.height - 1);
        surface.box(colors.bad, left, y, width, 2);
        if (width > 200 && row.type === 'group')
            surface.text(colors.bad, lossText(block), Math.max(left, 0) + 6, y + row.height / 2 + 1, width - 12);
    }
}

/** @param {Surface} surface @param {Row} row @param {number} x */
export function lossAt(surface, row, x) {
    return blocksOn(surface, row).find(block => block.left - REACH_PX <= x && x <= block.right + REACH_PX);
}
