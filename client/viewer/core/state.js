/** All that the page shows, and its copy in the URL. Change it, then call changed(). */
import { GoneError, failureText } from './api.js';

const NARROWEST_NS = 10;

export const state = {
    /** @type {Session} */
    session: { name: '', host: '', state: '', stopReason: '', generation: 0, origin: '0', start: 0, from: 0, to: 1, events: 0, lost: 0,
               hasUncountedLoss: false, folded: 0, evicted: 0, isAggregate: false, hasSlices: false, hasSamples: false, hasBlocked: false,
               hasMessages: false, hasWaits: false, baseline: null, prepared: 0, warnings: [], problem: null, density: [], cpus: [], tracks: [], processes: [] },
    /** By upid, the processes' ranks, with those that they gave themselves. @type {Map<number | null, number>} */
    ranks: new Map(),
    /** Counts the changes to a live session. */
    version: 0,
    /** @type {Span} */
    view: { from: 0, to: 1 },
    /** What the view keeps showing as the session grows. @type {'all' | 'end' | null} */
    follows: 'all',
    /** The id of the selected event; `event` comes a moment later. */
    selected: '',
    /** @type {TraceEvent | null} */
    event: null,
    /** The selected slice's critical path, once it is asked for and known. @type {PathLeg[] | null} */
    path: null,
    showsPath: false,
    hidesMessages: false,
    /** @type {TimeRange | null} */
    range: null,
    /** Keys of rows. @type {Set<string>} */
    pinned: new Set(),
    /** @type {Set<string>} */
    collapsed: new Set(),
    /** The key of a row, and how far below its top the view begins. */
    top: '',
    offset: 0,
    search: '',
    filter: '',
    tab: '',
    theme: '',
    sql: '',
    failure: '',
    /** Why the session can no longer be read, once it is removed or replaced. */
    gone: '',
};

const TEXT_FIELDS = /** @type {const} */ (['selected', 'top', 'search', 'filter', 'tab', 'theme', 'sql']);
const FLAG_FIELDS = /** @type {const} */ (['showsPath', 'hidesMessages']);

/** @type {(() => void)[]} */
const listeners = [];
let frame = 0, saving = 0;

/** Listeners run in the order in which they were added, at most once a frame. @param {() => void} listener */
export function onChange(listener) {
    listeners.push(listener);
}

export function changed() {
    frame ||= requestAnimationFrame(() => {
        frame = 0;
        listeners.forEach(listener => listener());
    });
    // Browsers limit how often the URL may change.
    saving ||= window.setTimeout(saveToUrl, 400);
}

/** Whether the screen is behind the state. */
export function hasChanges() {
    return frame !== 0;
}

/** @param {unknown} error */
export function reportFailure(error) {
    if (error instanceof GoneError)
        state.gone = error.message;
    else
        state.failure = failureText(error) || state.failure;
    changed();
}

export function isLive() {
    return state.session.state === 'recording' && !state.gone;
}

/** The session with a little room at each end. */
export function limits() {
    const { from, to } = state.session, margin = Math.max((to - from) / 100, NARROWEST_NS);
    return { from: from - margin, to: to + margin };
}

/** @param {number} from @param {number} width */
function place(from, width) {
    const all = limits();
    width = Math.min(Math.max(width, NARROWEST_NS), all.to - all.from);
    from = Math.min(Math.max(from, all.from), all.to - width);
    state.view = { from, to: from + width };
    changed();
}

/** @param {number} from @param {number} to */
export function setView(from, to) {
    const all = limits();
    state.follows = to - from >= all.to - all.from ? 'all' : null;
    place(from, to - from);
}

/** @param {number} factor of the width @param {number} anchor the time that stays where it is */
export function zoom(factor, anchor) {
    const { from, to } = state.view;
    factor = Math.max(factor, NARROWEST_NS / (to - from));
    setView(anchor - (anchor - from) * factor, anchor + (to - anchor) * factor);
}

/** @param {number} share of the width */
export function pan(share) {
    const { from, to } = state.view, distance = (to - from) * share;
    setView(from + distance, to + distance);
}

/** @param {'all' | 'end' | null} what */
export function follow(what) {
    const all = limits(), width = what === 'all' ? all.to - all.from : state.view.to - state.view.from;
    state.follows = what;
    place(what === 'end' ? state.session.to - 0.98 * width : state.view.from, width);
}

/** @param {Set<string>} keys @param {string} key */
export function toggle(keys, key) {
    if (!keys.delete(key))
        keys.add(key);
}

function saveToUrl() {
    saving = 0;
    if (!state.session.state) // the URL has not been read yet
        return;
    const { view, range } = state;
    const fields = [
        ['view', state.follows === 'all' ? '' : `${Math.floor(view.from)}_${Math.ceil(view.to)}`],
        ['range', range ? [range.from, range.to, ...range.rows].join('_') : ''],
        ['pinned', [...state.pinned].join('_')],
        ['folded', [...state.collapsed].join('_')],
        ['follows', state.follows === 'end' && isLive() ? 'end' : ''],
        ['offset', state.offset ? String(state.offset) : ''],
        ...TEXT_FIELDS.map(name => [name, state[name]]),
        ...FLAG_FIELDS.map(name => [name, state[name] ? '1' : '']),
    ];
    const hash = String(new URLSearchParams(fields.filter(([, value]) => value)));
    if (hash !== location.hash.slice(1))
        history.replaceState(null, '', hash ? `#${hash}` : location.pathname);
}

/** What makes no sense is left at its default. */
export function loadFromUrl() {
    const fields = new URLSearchParams(location.hash.slice(1));
    /** @param {string} name */
    const list = name => fields.get(name)?.split('_') ?? [];
    /** @param {string} name */
    const span = name => {
        const [from, to] = list(name).map(text => Math.round(Number(text)));
        return Math.abs(from) + Math.abs(to) < 2 ** 62 && from < to ? { from, to } : null;
    };
    for (const name of TEXT_FIELDS)
        state[name] = fields.get(name) ?? '';
    for (const name of FLAG_FIELDS)
        state[name] = fields.has(name);
    state.offset = parseInt(fields.get('offset') ?? '') || 0;
    state.pinned = new Set(list('pinned'));
    state.collapsed = new Set(list('folded'));
    const range = span('range'), view = span('view');
    state.range = range && { ...range, rows: list('range').slice(2) };
    if (view)
        setView(view.from, view.to);
    else
        follow('all');
    if (fields.get('follows') === 'end' && isLive())
        follow('end');
}
