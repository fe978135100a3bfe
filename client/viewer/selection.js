/** Selecting an event or a range, and bringing it into view. */
import { ask, latestOnly, runJob } from './api.js';
import { layOut, needLanes, rowsByKey, rowsByTrack, scrollTo } from './rows.js';
import { changed, reportFailure, setView, state } from './state.js';
import { boxOf, timelineSurface } from './timeline.js';

const NARROWEST_SEEN_PX = 12;
const nextSignal = latestOnly();

/** Fetches the event whose id is in the state, and then the flows that leave it. */
export async function loadSelected() {
    const signal = nextSignal(), id = state.selected;
    try {
        const event = id ? /** @type {TraceEvent} */ (await ask('event', { id }, signal)) : null;
        state.event = event;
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

/** @param {string} id empty to select nothing */
export function select(id) {
    Object.assign(state, { selected: id, range: null, tab: id ? 'event' : '', failure: '' });
    loadSelected();
}

/** @param {Span} span @param {number} share of the view that it is to fill */
function frame({ from, to }, share) {
    const margin = ((to - from) / share - (to - from)) / 2;
    setView(from - margin, to + margin);
}

export function zoomToSelection() {
    const { event, range, view } = state;
    if (range)
        frame(range, 0.8);
    else if (event?.dur)
        frame({ from: event.ts, to: event.ts + event.dur }, 0.6);
    else if (event)
        frame({ from: event.ts - (view.to - view.from) / 20, to: event.ts + (view.to - view.from) / 20 }, 1);
}

/** Selects an event, and moves the view no more than it takes to see it.
 * @param {Place} place @param {boolean} keepsPanel so that one can go on clicking in it */
export function goTo(place, keepsPanel = false) {
    const { range, tab, view } = state, width = view.to - view.from, end = place.ts + place.dur;
    select(place.id);
    if (keepsPanel)
        Object.assign(state, { range, tab });
    if (place.dur && place.dur * timelineSurface().pixelsPerNs < NARROWEST_SEEN_PX)
        frame({ from: place.ts, to: end }, 0.15);
    else if (place.ts > view.to || end < view.from)
        frame({ from: place.ts, to: Math.max(end, place.ts + 1) }, Math.min(0.8, Math.max(place.dur, 1) / width));

    const row = rowsByTrack.get(place.track);
    if (!row)
        return;
    state.folded.delete(row.key);
    state.folded.delete(row.group?.key ?? '');
    state.filter = '';
    if (place.track === row.track)
        needLanes(place.track, place.depth + 1);
    layOut();
    // Once the panel has taken its room.
    requestAnimationFrame(() => {
        layOut();
        const box = boxOf(timelineSurface(), place);
        if (box)
            scrollTo(box.row, box.inset);
    });
}

/** The range, or else the whole session, as the server takes it. @returns {import('./api.js').Query} */
export function scopeQuery() {
    const { range } = state;
    if (!range)
        return {};
    const rows = range.rows.flatMap(key => rowsByKey.get(key) ?? []).flatMap(row => [row, ...row.members]);
    return { from: range.from, to: range.to, tracks: range.rows.length ? [...new Set([0, ...rows.map(row => row.track)])] : undefined };
}
