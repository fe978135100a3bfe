/** From the session's tracks to rows, in their order. */
import { state } from '../core/state.js';

/** @type {Row[]} */
export let groups = [];
/** @type {Map<string, Row>} */
export const rowsByKey = new Map();
/** @type {Map<number, Row>} */
export const rowsByTrack = new Map();
/** @type {Map<number, Track>} */
const tracksById = new Map();
/** @type {Map<number | null, Process>} */
const processesById = new Map();
/** By a row's key, the most lanes that it has needed so far, so that rows do not jump about. @type {Map<string, Depths>} */
const knownDepths = new Map();

/** @param {Row['type']} type @param {string} key @param {string} title @param {string} note @param {Partial<Row>} more */
function newRow(type, key, title, note, more = {}) {
    const depths = knownDepths.get(key) ?? { slices: 0, tracepoints: 0, frames: 0, namedFrames: 0 };
    /** @type {Row} */
    const row = { key, type, title, note, upid: null, utid: null, track: 0, kernelTrack: 0, sampleTrack: 0, members: [], group: null,
                  depths, end: -Infinity, top: 0, height: 0, lane: 0, isPinned: false, isFixed: false, isShown: false, ...more };
    knownDepths.set(key, depths);
    rowsByKey.set(key, row);
    if (type === 'group')
        groups.push(row);
    row.group?.members.push(row);
    return row;
}

/** @param {number | null} upid */
export function rankOf(upid) {
    return state.ranks.get(upid) ?? processesById.get(upid)?.rank ?? null;
}

/** @param {number | null} upid */
function groupOf(upid) {
    const key = `p${upid ?? 0}`, process = processesById.get(upid), rank = rankOf(upid);
    const note = [rank !== null && `rank ${rank}`, process?.pid, process?.host !== state.session.host && process?.host];
    return rowsByKey.get(key) ??
        newRow('group', key, process?.name ?? (process ? 'Process' : 'System'), note.filter(Boolean).join(' · '), { upid });
}

/** @param {Track} track */
function addTrack(track) {
    const { id, kind, upid, utid, end } = track, isKernel = kind === 'kernel';
    const part = isKernel ? 'kernelTrack' : kind === 'sample' ? 'sampleTrack' : 'track';
    if (part !== 'track' && end === null)
        return;
    const isThread = utid && (part !== 'track' || kind === 'thread'), key = isThread ? `u${utid}` : `t${id}`;
    const name = track.name || (isThread ? 'Thread' : isKernel ? 'Idle CPUs' : kind ?? '');
    const note = isThread ? String(track.tid ?? '') : kind === name || kind === 'custom' ? '' : kind ?? '';
    const shared = rowsByKey.get(key), group = groupOf(upid);
    const row = shared && !shared[part] ? shared : newRow(kind === 'counter' ? 'counter' : 'slices', shared ? `t${id}` : key,
        track.group ? `${track.group} / ${name}` : name, note, { upid, utid, group });
    row[part] = id;
    group.end = Math.max(group.end, end ?? -Infinity);
    rowsByTrack.set(id, row);
}

/** What a process has in common comes before its threads. @param {Row} row */
function orderOf(row) {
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
    const sortKey = row => [Number(!withEvents.has(row)), Number(row !== group), rankOf(row.upid) ?? 2 ** 53, processesById.get(row.upid)?.pid ?? 0];
    groups = groups.map(row => ({ row, key: sortKey(row) }))
        .sort((a, b) => a.key.map((part, i) => part - b.key[i]).find(Boolean) ?? 0).map(({ row }) => row);
    groups.forEach(each => each.members.sort((a, b) => orderOf(a) - orderOf(b)));
}

/** Those with tracks: the kernel also names any process that woke or preempted one. */
export function processCount() {
    return groups.filter(group => group.upid).length;
}

/** In the order in which they are drawn. @param {Row} row */
export function tracksOf(row) {
    return [row.kernelTrack, row.sampleTrack, row.track].filter(Boolean);
}

/** @param {number} kernelTrack */
export function threadName(kernelTrack) {
    const track = tracksById.get(kernelTrack), process = processesById.get(track?.upid ?? null)?.name;
    const name = `${track?.name ?? 'thread'} ${track?.tid ?? ''}`.trim();
    return process && process !== track?.name ? `${name} (${process})` : name;
}

/** @param {Row | null | undefined} row */
export function rowName(row) {
    return row ? `${row.title} ${row.note}`.trim() : '';
}
