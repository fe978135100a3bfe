/** The heights of the rows, and which of them are on the screen. A row's depth is known only once it has been in view,
 * so the scroll position is kept as a row and an offset from it, which rows that grow do not disturb. */
import { byId } from '../core/dom.js';
import { changed, state } from '../core/state.js';
import { groups, rowsByKey } from './rows.js';

export const RULER = 24, LANE = 18, PADDING = 2, STATES = 9, TRACEPOINTS = 7;
const COLLAPSED_LANE = 3, FRAME_LANE = 14, THIN_FRAME_LANE = 2, FRAMES_GAP = 3;
const HEIGHTS = { group: 26, counter: 42, cpu: 22, slices: 22 };

const scroller = byId('scroller');

/** The pinned rows that stay on the screen. @type {Row[]} */
let fixed = [];
/** @type {Row[]} */
let scrolled = [];
let fixedHeight = 0, knownScroll = 0;
/** @typedef {(() => { row: Row, inset: number } | null) | null} ScrollTarget */
/** What is kept on the screen until the user scrolls. @type {ScrollTarget} */
let keptInView = null;

/** Where a row's slices and its sampled frames begin, and the height of a lane of slices. @param {Row} row */
export function lanePlan({ kernelTrack, depths, lane }) {
    const top = PADDING + (kernelTrack ? STATES + (depths.tracepoints ? TRACEPOINTS : 0) + 1 : 0);
    const framesTop = top + depths.slices * lane + (depths.slices && depths.frames ? FRAMES_GAP : 0);
    return { top, lane, framesTop };
}

/** From the top of a row's frames to that of a lane. The lanes that have had no frame wide enough for its name are thin,
 * or one deep sample would fill the screen. @param {Row} row @param {number} lane */
export function frameOffset({ depths, lane: height }, lane) {
    const tall = Math.min(lane, depths.namedFrames);
    return tall * Math.min(height, FRAME_LANE) + (lane - tall) * (height > COLLAPSED_LANE ? THIN_FRAME_LANE : 1);
}

/** @param {Row} row */
function heightOf(row) {
    if (row.type !== 'slices')
        return row.type === 'counter' && row.lane < LANE / 2 ? HEIGHTS.slices : HEIGHTS[row.type];
    return Math.max(HEIGHTS.slices, lanePlan(row).framesTop + frameOffset(row, row.depths.frames) + PADDING);
}

/** @param {Row[]} rows */
function stack(rows, lane = LANE) {
    let top = 0;
    for (const row of rows) {
        row.lane = state.collapsed.has(row.key) ? COLLAPSED_LANE : lane;
        row.top = top;
        row.isShown = true;
        top += row.height = heightOf(row);
    }
    return top;
}

/** Pinned rows take at most half of the height. Their lanes shrink to fit, and rows that still do not fit scroll.
 * @param {Row[]} pinned */
function fixRows(pinned) {
    const room = (scroller.clientHeight - RULER) / 2;
    for (let lane = LANE; stack(pinned, lane) > room && lane > COLLAPSED_LANE;)
        lane--;
    fixed = pinned.filter(row => row.isFixed = row.top + row.height <= room);
    fixedHeight = fixed.reduce((sum, row) => sum + row.height, 0);
}

/** The index of the scrolled row at that height. @param {number} top */
function indexAt(top) {
    let low = 0;
    for (let high = scrolled.length - 1; low < high;) {
        const middle = (low + high + 1) >> 1;
        if (scrolled[middle].top <= top)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/** @param {Row | undefined} row @param {number} top */
function anchorTo(row, top) {
    Object.assign(state, row && top > 0 ? { top: row.key, offset: Math.round(top - row.top) } : { top: '', offset: 0 });
}

function takeUserScroll() {
    if (scroller.scrollTop === knownScroll)
        return;
    knownScroll = scroller.scrollTop;
    keptInView = null;
    anchorTo(scrolled[indexAt(knownScroll)], knownScroll);
}

/** @param {number} end the furthest that the rows call for */
function wantedScroll(end) {
    const anchor = rowsByKey.get(state.top), kept = keptInView?.(), room = scroller.clientHeight - scrolledTop();
    let top = !anchor ? 0 : anchor.isShown && !anchor.isFixed ? anchor.top + Math.min(state.offset, anchor.height)
        : anchor.isFixed ? knownScroll : anchor.group?.isShown ? anchor.group.top : 0;
    if (kept?.row.isShown && !kept.row.isFixed) {
        const y = kept.row.top + kept.inset;
        if (y < top || y + LANE > top + room)
            top = Math.min(y - room / 3, end);
        anchorTo(kept.row, top);
    }
    return Math.max(0, Math.round(top));
}

/** The rows of a group that pass the filter. @param {Row} group */
export function filteredMembers(group) {
    const filter = state.filter.toLowerCase();
    /** @param {Row} row */
    const passes = row => `${row.title} ${row.note}`.toLowerCase().includes(filter);
    return passes(group) ? group.members : group.members.filter(row => row.isPinned || passes(row));
}

export function layOut() {
    takeUserScroll();
    for (const row of rowsByKey.values()) {
        row.isPinned = row.type !== 'group' && state.pinned.has(row.key);
        row.isShown = row.isFixed = false;
    }
    const pinned = [...state.pinned].flatMap(key => rowsByKey.get(key) ?? []).filter(row => row.isPinned);
    fixRows(pinned);
    scrolled = pinned.slice(fixed.length).concat(groups.flatMap(group => {
        const members = filteredMembers(group);
        return !members.length ? [] : state.collapsed.has(group.key) ? [group] : [group, ...members.filter(row => !row.isPinned)];
    }));
    const end = Math.max(0, scrolledTop() + stack(scrolled) + LANE - scroller.clientHeight), top = wantedScroll(end);
    byId('spacer').style.height = `${Math.max(end, top)}px`;
    if (Math.abs(top - scroller.scrollTop) >= 1) // or it would stop a smooth scroll
        scroller.scrollTop = top;
    knownScroll = scroller.scrollTop;
    changed();
}

/** @param {ScrollTarget} target */
export function keepInView(target) {
    takeUserScroll();
    keptInView = target;
    layOut();
}

/** The height on the screen at which the scrolled rows begin. */
export function scrolledTop() {
    return RULER + fixedHeight;
}

/** The row itself, its collapsed group, or nothing if the filter hides it. @param {Row | undefined} row */
export function shownRow(row) {
    if (!row?.group || row.isShown)
        return row;
    return row.group.isShown && state.collapsed.has(row.group.key) ? row.group : undefined;
}

/** Of a row that is shown, even out of view. @param {Row} row */
export function screenY(row) {
    return row.isFixed ? RULER + row.top : scrolledTop() - Math.round(scroller.scrollTop) + row.top;
}

/** The fixed ones last, as they cover the others. @param {number} margin beyond the screen @returns {ScreenRow[]} */
export function visibleRows(margin = 0) {
    const top = scroller.scrollTop, origin = scrolledTop() - Math.round(top);
    const rows = scrolled.slice(indexAt(top - margin), indexAt(top + scroller.clientHeight - scrolledTop() + margin) + 1);
    return [...rows.map(row => ({ row, y: origin + row.top })), ...fixed.map(row => ({ row, y: RULER + row.top }))];
}

/** @param {number} y on the screen */
export function rowAt(y) {
    return y < RULER ? undefined : visibleRows().findLast(each => each.y <= y && y < each.y + each.row.height);
}

/** The rows from one to another, with all that a collapsed group hides. @param {Row} first @param {Row} last */
export function rowsBetween(first, last) {
    const all = [...fixed, ...scrolled];
    const [from, to] = [first, last].map(row => all.findIndex(each => each.key === row.key)).sort((a, b) => a - b);
    return all.slice(Math.max(from, 0), to + 1)
        .filter(row => row.type !== 'group' || from === to || state.collapsed.has(row.key));
}

scroller.addEventListener('scroll', () => {
    takeUserScroll();
    changed();
});
new ResizeObserver(layOut).observe(scroller);
