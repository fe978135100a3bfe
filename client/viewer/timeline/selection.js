/** Selecting an event or a range, and bringing it into view. */
import { ask, latestOnly, runJob } from '../core/api.js';
import { changed, reportFailure, setView, state } from '../core/state.js';
import { boxOf } from './arrows.js';
import { keepInView } from './layout.js';
import { isSample } from './pictures.js';
import { rowsByKey, rowsByTrack, tracksOf } from './rows.js';
import { timelineSurface } from './timeline.js';

const NARROWEST_SEEN_PX = 12;
const nextSignal = latestOnly();

/** Fetches the event whose id is in the state, and then the flows that leave it. */
export async function loadSelected() {
    const signal = nextSignal(), id = state.selected;
    try {
        const event = id ? /** @type {TraceEvent} */ (await ask('event', { id }, signal)) : null;
        const known = state.event?.id === id ? state.event.flows.filter(flow => flow.isOutgoing) : [];
        state.event = event && { ...event, flows: [...event.flows, ...known] };
        changed();
        if (!event || (event.type !== 'slice' && event.type !== 'instant'))
            return;
        const flows = /** @type {Flow[]} */ (await runJob('flows', { id, from: event.ts, to: event.ts + event.dur }, signal));
        if (flows.length)
            state.event = { ...event, flows: [...event.flows, ...flows] };
        changed();
    } catch (error) {
        if (!signal.aborted && state.event?.id !== id)
            Object.assign(state, { selected: '', event: null });
        reportFailure(error);
    }
}

/** @param {string} id empty to select nothing @param {string} tab */
export function select(id, tab = id ? 'event' : '') {
    Object.assign(state, { selected: id, range: null, path: id === state.selected ? state.path : null, tab, failure: '' });
    keepInView(() => state.event?.id === id ? boxOf(state.event) : null);
    loadSelected();
}

/** @param {TimeRange} range @param {string} tab */
export function selectRange(range, tab) {
    select('', tab);
    state.range = range;
}

/** @param {Span} span @param {number} share of the view that it is to fill */
function frame({ from, to }, share) {
    const margin = ((to - from) / share - (to - from)) / 2;
    setView(from - margin, to + margin);
}

/** A moment gets a tenth of the view around it. @param {Span} span */
export function zoomTo({ from, to }) {
    const margin = (state.view.to - state.view.from) / 20;
    if (to > from)
        frame({ from, to }, 0.6);
    else
        frame({ from: from - margin, to: from + margin }, 1);
}

export function zoomToSelection() {
    const { event, range } = state;
    if (range)
        frame(range, 0.8);
    else if (event)
        zoomTo({ from: event.ts, to: event.ts + event.dur });
}

/** Selects an event, and moves the view no more than it takes to see it.
 * @param {EventRef} event @param {boolean} keepsPanel so that one can go on clicking in it */
export function goTo(event, keepsPanel = false) {
    const { range, tab, view } = state, width = view.to - view.from, end = event.ts + event.dur, row = rowsByTrack.get(event.track);
    select(event.id);
    if (keepsPanel)
        Object.assign(state, { range, tab });
    if (event.dur && event.dur * timelineSurface().pixelsPerNs < NARROWEST_SEEN_PX)
        frame({ from: event.ts, to: end }, 0.15);
    else if (event.ts > view.to || end < view.from)
        frame({ from: event.ts, to: Math.max(end, event.ts + 1) }, Math.min(0.8, Math.max(event.dur, 1) / width));
    if (!row)
        return;
    state.collapsed.delete(row.key);
    state.collapsed.delete(row.group?.key ?? '');
    if (event.track === row.track && row.type === 'slices')
        row.depths.slices = Math.max(row.depths.slices, event.depth + 1);
    for (const part of isSample(event) ? /** @type {const} */ (['frames', 'namedFrames']) : [])
        row.depths[part] = Math.max(row.depths[part], event.depth + 1);
    keepInView(() => boxOf(event));
}

/** The range, or else the whole session, as the server takes it. @returns {import('../core/api.js').Query} */
export function scopeQuery() {
    const { range } = state;
    if (!range)
        return {};
    const rows = range.rows.flatMap(key => rowsByKey.get(key) ?? []).flatMap(row => [row, ...row.members]);
    return { from: range.from, to: range.to, tracks: range.rows.length ? [...new Set([0, ...rows.flatMap(tracksOf)])] : undefined };
}
