/** From the session's tracks to rows: their order, their heights and which of them are on the screen. */
import { byId } from './dom.js';
import { changed, state } from './state.js';

export const RULER = 24, LANE = 18, FOLDED_LANE = 3, PADDING = 2, STATES = 9, TRACEPOINTS = 7;
const HEIGHTS = { group: 26, counter: 42, cpu: 22, slices: 22 };

const scroller = byId('scroller');

/** @type {Row[]} */
let groups = [];
/** @type {Row[]} */
let pinned = [];
/** @type {Row[]} */
let scrolled = [];
let pinnedHeight = 0, knownScroll = 0;
/** @type {Map<string, Row>} */
export const rowsByKey = new Map();
/** @type {Map<number, Row>} */
export const rowsByTrack = new Map();
/** @type {Map<number, Track>} */
export const tracksById = new Map();
/** @type {Map<number | null, Process>} */
export const processesById = new Map();
/** The most that a track has needed so far, so that rows do not jump about. @type {Map<number, number>} */
const lanes = new Map();

/** @param {Row['type']} type @param {string} key @param {string} title @param {string} note @param {Partial<Row>} more */
function newRow(type, key, title, note, more = {}) {
    /** @type {Row} */
    const row = { key, type, title, note, upid: null, utid: null, track: 0, kernelTrack: 0, members: [], group: null,
                  top: 0, height: 0, isPinned: false, ...more };
    rowsByKey.set(key, row);
    if (type === 'group')
        groups.push(row);
    row.group?.members.push(row);
    return row;
}

/** @param {number | null} upid */
function groupOf(upid) {
    const key = `p${upid ?? 0}`, process = processesById.get(upid);
    const note = [process?.pid, process?.rank != null && `rank ${process.rank}`,
                  process?.host !== state.session.host && process?.host];
    return rowsByKey.get(key) ??
        newRow('group', key, process?.name ?? (process ? 'Process' : 'System'), note.filter(Boolean).join(' · '), { upid });
}

/** @param {Track} track */
function addTrack(track) {
    const { id, kind, upid, utid } = track, isKernel = kind === 'kernel';
    if (isKernel && !track.stores)
        return;
    const isThread = utid && (isKernel || kind === 'thread'), key = isThread ? `u${utid}` : `t${id}`;
    const name = track.name || (isThread ? 'Thread' : isKernel ? 'Idle CPUs' : kind ?? '');
    const note = isThread ? String(track.tid ?? '') : kind === name || kind === 'custom' ? '' : kind ?? '';
    const shared = rowsByKey.get(key), isTaken = shared?.[isKernel ? 'kernelTrack' : 'track'];
    const row = shared && !isTaken ? shared : newRow(kind === 'counter' ? 'counter' : 'slices', shared ? `t${id}` : key,
        track.group ? `${track.group} / ${name}` : name, note, { upid, utid, group: groupOf(upid) });
    row[isKernel ? 'kernelTrack' : 'track'] = id;
    rowsByTrack.set(id, row);
}

/** What a process has in common comes before its threads. @param {Row} row */
function rankOf(row) {
    return row.utid ? 3 : row.type === 'counter' ? 2 : Number(row.note !== 'frame');
}

export function buildRows() {
    const { tracks, processes, cpus } = state.session;
    groups = [];
    for (const map of [rowsByKey, rowsByTrack, tracksById, processesById])
        map.clear();
    processes.forEach(process => processesById.set(process.upid, process));
    tracks.forEach(track => tracksById.set(track.id, track));
    const group = cpus.length ? newRow('group', 'cpus', 'CPUs', '') : null;
    for (const { cpu, track } of cpus)
        rowsByTrack.set(track, newRow('cpu', `c${cpu}`, `CPU ${cpu}`, '', { track, group }));
    // Processes with events of their own come before those that only the kernel saw.
    tracks.filter(track => track.kind !== 'kernel').forEach(addTrack);
    const withEvents = new Set(groups);
    tracks.filter(track => track.kind === 'kernel').forEach(addTrack);
    /** @param {Row} row */
    const pidOf = row => row === group ? -1 : processesById.get(row.upid)?.pid ?? 0;
    /** @param {Row} row */
    const mpiRankOf = row => processesById.get(row.upid)?.rank ?? -1;
    groups.sort((a, b) => Number(withEvents.has(b)) - Number(withEvents.has(a)) || mpiRankOf(a) - mpiRankOf(b) || pidOf(a) - pidOf(b));
    groups.forEach(each => each.members.sort((a, b) => rankOf(a) - rankOf(b)));
    layOut();
}

/** Those with tracks: the kernel also names any process that woke or preempted one. */
export function processCount() {
    return groups.filter(group => group.upid).length;
}

/** @param {number} track */
export function lanesOf(track) {
    return lanes.get(track) ?? 0;
}

/** Returns whether the track needs more room now. @param {number} track @param {number} count */
export function needLanes(track, count) {
    const grows = count > lanesOf(track);
    if (grows)
        lanes.set(track, count);
    return grows;
}

/** Where a row's slices begin, and the height of each lane. @param {Row} row */
export function lanePlan(row) {
    const kernel = row.kernelTrack ? STATES + (lanesOf(row.kernelTrack) ? TRACEPOINTS : 0) + 1 : 0;
    return { top: PADDING + kernel, lane: state.folded.has(row.key) ? FOLDED_LANE : LANE };
}

/** @param {Row} row */
function heightOf(row) {
    if (row.type !== 'slices')
        return row.type === 'counter' && state.folded.has(row.key) ? HEIGHTS.slices : HEIGHTS[row.type];
    const { top, lane } = lanePlan(row);
    return Math.max(HEIGHTS.slices, top + lanesOf(row.track) * lane + PADDING);
}

/** @param {Row[]} rows */
function stack(rows) {
    let top = 0;
    for (const row of rows) {
        row.top = top;
        top += row.height = heightOf(row);
    }
    return top;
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

/** Keeps the first row in view where it is. */
export function layOut() {
    const first = scrolled[indexAt(scroller.scrollTop)], inset = first ? scroller.scrollTop - first.top : 0;
    const filter = state.filter.toLowerCase();
    /** @param {Row} row */
    const passes = row => `${row.title} ${row.note}`.toLowerCase().includes(filter);
    rowsByKey.forEach(row => row.isPinned = row.type !== 'group' && state.pinned.has(row.key));
    pinned = [...state.pinned].flatMap(key => rowsByKey.get(key) ?? []).filter(row => row.isPinned);
    scrolled = groups.flatMap(group => {
        const members = passes(group) ? group.members : group.members.filter(passes);
        return !members.length ? [] : state.folded.has(group.key) ? [group] : [group, ...members.filter(row => !row.isPinned)];
    });
    pinnedHeight = stack(pinned);
    byId('spacer').style.height = `${Math.max(0, RULER + pinnedHeight + stack(scrolled) + LANE - scroller.clientHeight)}px`;
    const anchor = first && scroller.scrollTop > 0 && rowsByKey.get(first.key);
    const top = anchor && scrolled.includes(anchor) ? anchor.top + Math.min(inset, anchor.height) : scroller.scrollTop;
    if (top !== scroller.scrollTop) // or it would stop a smooth scroll
        scroller.scrollTop = top;
    changed();
}

/** The height on the screen at which the scrolled rows begin. */
export function scrolledTop() {
    return RULER + pinnedHeight;
}

/** Also for a row that is out of view; one in a folded group is where the group is. @param {Row} row */
export function screenY(row) {
    if (row.isPinned)
        return RULER + row.top;
    return scrolledTop() - Math.round(scroller.scrollTop) + (row.group && state.folded.has(row.group.key) ? row.group : row).top;
}

/** The pinned ones last, as they cover the others. @param {number} margin beyond the screen @returns {Band[]} */
export function visibleBands(margin = 0) {
    const top = scroller.scrollTop;
    const rows = scrolled.slice(indexAt(top - margin), indexAt(top + scroller.clientHeight - scrolledTop() + margin) + 1);
    return [...rows, ...pinned.filter(row => row.top < scroller.clientHeight)].map(row => ({ row, y: screenY(row) }));
}

/** @param {number} y on the screen */
export function bandAt(y) {
    return y < RULER ? undefined : visibleBands().findLast(band => band.y <= y && y < band.y + band.row.height);
}

/** The rows from one to another, with all that a folded group hides. @param {Row} first @param {Row} last */
export function rowsBetween(first, last) {
    const all = [...pinned, ...scrolled];
    const [from, to] = [first, last].map(row => all.findIndex(each => each.key === row.key)).sort((a, b) => a - b);
    return all.slice(Math.max(from, 0), to + 1)
        .filter(row => row.type !== 'group' || from === to || state.folded.has(row.key));
}

/** @param {Row} row @param {number} inset of the part to show */
export function scrollTo(row, inset) {
    const y = screenY(row) + inset;
    if (!row.isPinned && (y < scrolledTop() || y + LANE > scroller.clientHeight))
        scroller.scrollTop = row.top + inset - (scroller.clientHeight - scrolledTop()) / 3;
}

/** Scrolls to where the state says. */
export function restoreScroll() {
    scroller.scrollTop = rowsByKey.get(state.top)?.top ?? 0;
    knownScroll = scroller.scrollTop;
}

scroller.addEventListener('scroll', () => {
    if (scroller.scrollTop !== knownScroll)
        state.top = scroller.scrollTop > 0 ? scrolled[indexAt(scroller.scrollTop)]?.key ?? '' : '';
    knownScroll = scroller.scrollTop;
    changed();
});
new ResizeObserver(layOut).observe(scroller);
