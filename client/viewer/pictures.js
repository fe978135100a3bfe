/** Fetching the marks of the tracks in view. Until new ones come, the old ones are drawn where they belong. */
import { ask } from './api.js';
import { layOut, needLanes, visibleBands } from './rows.js';
import { changed, reportFailure, state } from './state.js';

/** As in analysis/timeline/mark.h. */
export const Shape = { NESTED: 0, ASYNC: 1, INSTANT: 2, COUNTER: 3, RUN: 4, STATE: 5, UNREAD: 6, DAMAGED: 7 };
export const NO_BEGIN = 1, NO_END = 2;
export const STATE_NAMES = ['unknown', 'running', 'runnable', 'sleeping', 'uninterruptible', 'stopped', 'dead'];

const ORDINAL_BITS = 40n, MAX_CELLS = 8000, MAX_TRACKS = 512;
const SIDE_MARGIN = 0.2, SCROLL_MARGIN_PX = 200, AHEAD_PX = 900, KEPT_MARGIN_PX = 2000, RETRY_MS = 2000;

/** By track. @type {Map<number, Picture>} */
export const pictures = new Map();
/** @type {Loss[]} */
export let losses = [];
let isAsking = false;

/** @param {{ home: number, ordinal: number }} mark */
export function idOf({ home, ordinal }) {
    return String(BigInt(home) << ORDINAL_BITS | BigInt(ordinal));
}

/** @param {Place} place */
export function markOf(place) {
    const id = BigInt(place.id), home = Number(id >> ORDINAL_BITS), ordinal = Number(id & (1n << ORDINAL_BITS) - 1n);
    return pictures.get(place.track)?.marks.find(mark => mark.ordinal === ordinal && mark.home === home);
}

/** @param {number} margin */
function tracksInView(margin) {
    return visibleBands(margin).flatMap(({ row }) => [row.track, row.kernelTrack]).filter(Boolean);
}

/** @param {MarksAnswer} answer @param {Map<number, Picture>} fresh @param {number} from */
function unpack({ marks, counters, names }, fresh, from) {
    const nameOf = new Map();
    for (let i = 0; i < names.length; i += 2)
        nameOf.set(names[i], names[i + 1]);
    for (let i = 0; i < marks.length; i += 9) {
        const start = from + marks[i + 3], length = marks[i + 4], shape = marks[i + 1] & 7, label = marks[i + 6];
        fresh.get(marks[i])?.marks.push({
            shape, incomplete: marks[i + 1] >> 3, lane: marks[i + 2], start, end: length < 0 ? Infinity : start + length,
            count: marks[i + 5], label, name: shape <= Shape.INSTANT ? nameOf.get(label) ?? '' : '',
            home: marks[i + 7], ordinal: marks[i + 8],
        });
    }
    for (let i = 0; i < counters.length; i += 9) {
        const [track, offset, length, count, home, ordinal, low, high, last] = counters.slice(i, i + 9).map(Number);
        const start = from + offset;
        fresh.get(track)?.samples.push({ start, end: start + length, count, home, ordinal, low, high, last });
    }
}

/** @param {number[]} tracks @param {number} shift */
async function fetchPictures(tracks, shift) {
    const { view, edition } = state, margin = (view.to - view.from) * SIDE_MARGIN;
    const from = Math.floor(view.from - margin), to = Math.ceil(view.to + margin);
    const answer = /** @type {MarksAnswer} */ (await ask('marks', { from, to, shift, tracks }));
    /** @type {Map<number, Picture>} */
    const fresh = new Map(tracks.map(track => [track, { from, to, shift, edition, isExact: answer.isExact, marks: [], samples: [] }]));
    unpack(answer, fresh, from);
    losses = answer.losses;

    let hasGrown = false;
    for (const [track, picture] of fresh) {
        // What is not read yet fills its row, so it is drawn first.
        if (!picture.isExact)
            picture.marks.sort((a, b) => Number(b.shape === Shape.UNREAD) - Number(a.shape === Shape.UNREAD));
        pictures.set(track, picture);
        const deepest = picture.marks.reduce((most, mark) => mark.shape <= Shape.INSTANT ? Math.max(most, mark.lane) : most, -1);
        hasGrown = needLanes(track, deepest + 1) || hasGrown;
    }
    if (hasGrown)
        layOut();
    const kept = new Set(tracksInView(KEPT_MARGIN_PX));
    for (const track of pictures.keys())
        if (!kept.has(track))
            pictures.delete(track);
}

/** Asks for what is missing, one request at a time. Returns whether nothing is. @param {number} pixels */
export function refreshPictures(pixels) {
    const { view, edition } = state;
    const cells = Math.min(Math.max(pixels, 1), MAX_CELLS / (1 + 2 * SIDE_MARGIN));
    const shift = Math.max(0, Math.ceil(Math.log2((view.to - view.from) / cells)));
    /** @param {number} track */
    const isStale = track => {
        const picture = pictures.get(track);
        return !picture?.isExact || picture.shift !== shift || picture.edition !== edition ||
            picture.from > view.from || picture.to < view.to;
    };
    const stale = tracksInView(SCROLL_MARGIN_PX).filter(isStale);
    if (stale.length && !isAsking) {
        isAsking = true;
        const askAgain = () => {
            isAsking = false;
            changed();
        };
        // While scrolling, one request for many rows costs less than one in each frame.
        const isScrolling = !tracksInView(0).some(isStale) && stale.some(track => !pictures.has(track));
        fetchPictures((isScrolling ? tracksInView(AHEAD_PX).filter(isStale) : stale).slice(0, MAX_TRACKS), shift).then(() => {
            state.failure = '';
            askAgain();
        }, error => {
            reportFailure(error);
            setTimeout(askAgain, RETRY_MS);
        });
    }
    return !stale.length;
}
