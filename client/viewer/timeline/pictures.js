/** Fetching the marks of the tracks in view. Until new ones come, the old ones are drawn where they belong. */
import { ask } from '../core/api.js';
import { changed, reportFailure, state } from '../core/state.js';
import { layOut, visibleRows } from './layout.js';
import { setLosses } from './losses.js';
import { rowsByTrack, tracksOf } from './rows.js';

/** As in analysis/timeline/mark.h. */
export const Shape = { NESTED: 0, ASYNC: 1, INSTANT: 2, COUNTER: 3, RUN: 4, STATE: 5, UNREAD: 6, DAMAGED: 7, FRAME: 8 };
export const NO_BEGIN = 1, NO_END = 2;
/** In pixels. */
export const NARROWEST_TEXT = 22;
export const STATE_NAMES = ['unknown', 'running', 'runnable', 'sleeping', 'uninterruptible', 'stopped', 'dead'];

const ORDINAL_BITS = 40n, MAX_CELLS = 8000, MAX_TRACKS = 512;
const SIDE_MARGIN = 0.2, SCROLL_MARGIN_PX = 200, AHEAD_PX = 900, KEPT_MARGIN_PX = 2000, RETRY_MS = 2000;

/** By track. @type {Map<number, Picture>} */
export const pictures = new Map();
let isAsking = false;

/** Whether it stands for events that are not read yet, or cannot be. @param {number} shape */
export function isPlaceholder(shape) {
    return shape === Shape.UNREAD || shape === Shape.DAMAGED;
}

/** @param {EventRef} event */
export function isSample({ type }) {
    return type === 'sample' || type === 'blocked';
}

/** @param {SplitId} mark */
export function idOf({ idTrack, ordinal }) {
    return String(BigInt(idTrack) << ORDINAL_BITS | BigInt(ordinal));
}

/** @param {EventRef} event */
export function markOf(event) {
    const id = BigInt(event.id), idTrack = Number(id >> ORDINAL_BITS), ordinal = Number(id & (1n << ORDINAL_BITS) - 1n);
    return pictures.get(event.track)?.marks.find(mark => mark.ordinal === ordinal && mark.idTrack === idTrack);
}

/** @param {number} margin */
function tracksInView(margin) {
    return visibleRows(margin).flatMap(({ row }) => tracksOf(row));
}

/** @param {MarksAnswer} answer @param {Map<number, Picture>} fresh @param {number} from */
function unpack(answer, fresh, from) {
    const { counters, names } = answer, nameOf = new Map();
    for (let i = 0; i < names.length; i += 2)
        nameOf.set(names[i], names[i + 1]);
    for (const which of /** @type {const} */ (['marks', 'matches'])) {
        for (let i = 0, marks = answer[which]; i < marks.length; i += 9) {
            const start = from + marks[i + 3], length = marks[i + 4], shape = marks[i + 1] & 15, label = marks[i + 6];
            fresh.get(marks[i])?.[which].push({
                shape, incomplete: marks[i + 1] >> 4, lane: marks[i + 2], start, end: length < 0 ? Infinity : start + length,
                count: marks[i + 5], label, name: nameOf.get(shape === Shape.FRAME ? -1 - label : label) ?? '',
                idTrack: marks[i + 7], ordinal: marks[i + 8],
            });
        }
    }
    for (let i = 0; i < counters.length; i += 10) {
        const [track, offset, length, count, idTrack, ordinal, hasNonFinite, low, high, last] = counters.slice(i, i + 10).map(Number);
        const start = from + offset;
        fresh.get(track)?.counters.push({ start, end: start + length, count, idTrack, ordinal, hasNonFinite: hasNonFinite > 0, low, high, last });
    }
}

/** An overlapping slice's lane depends on the others, so a match takes that of the mark which stands for it.
 * @param {Picture} picture */
function alignMatches({ marks, matches }) {
    const overlapping = matches.filter(match => match.shape === Shape.ASYNC);
    if (!overlapping.length)
        return;
    const lanes = new Map(marks.map(mark => [idOf(mark), mark.lane])), merged = marks.filter(mark => mark.count > 1);
    for (const match of overlapping)
        match.lane = lanes.get(idOf(match)) ?? merged.find(mark => mark.start <= match.start && match.start <= mark.end)?.lane ?? 0;
}

/** Returns whether the track's row needs more room now. @param {number} track @param {Picture} picture */
function deepen(track, { marks, shift }) {
    const row = rowsByTrack.get(track), namedNs = NARROWEST_TEXT * 2 ** (shift - 1);
    if (!row)
        return false;
    const { depths } = row, before = String(Object.values(depths));
    for (const { shape, lane, start, end } of marks) {
        const part = shape === Shape.FRAME ? 'frames' : track === row.kernelTrack ? 'tracepoints' : 'slices';
        if (shape <= Shape.INSTANT || shape === Shape.FRAME)
            depths[part] = Math.max(depths[part], lane + 1);
        if (shape === Shape.FRAME && end - start >= namedNs)
            depths.namedFrames = Math.max(depths.namedFrames, lane + 1);
    }
    return String(Object.values(depths)) !== before;
}

/** @param {number[]} tracks @param {number} shift */
async function fetchPictures(tracks, shift) {
    const { view, version, search } = state, margin = (view.to - view.from) * SIDE_MARGIN;
    const from = Math.floor(view.from - margin), to = Math.ceil(view.to + margin);
    const answer = /** @type {MarksAnswer} */ (await ask('marks', { from, to, shift, tracks, text: search || undefined }));
    /** @type {Map<number, Picture>} */
    const fresh = new Map(tracks.map(
        track => [track, { from, to, shift, version, search, isExact: answer.isExact, marks: [], matches: [], counters: [] }]));
    unpack(answer, fresh, from);
    setLosses(answer.losses);

    let hasGrown = false;
    for (const [track, picture] of fresh) {
        // What is not read yet fills its row, so it is drawn first.
        if (!picture.isExact)
            picture.marks.sort((a, b) => Number(b.shape === Shape.UNREAD) - Number(a.shape === Shape.UNREAD));
        alignMatches(picture);
        pictures.set(track, picture);
        hasGrown = deepen(track, picture) || hasGrown;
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
    const { view, version, search } = state;
    const cells = Math.min(Math.max(pixels, 1), MAX_CELLS / (1 + 2 * SIDE_MARGIN));
    const shift = Math.max(0, Math.ceil(Math.log2((view.to - view.from) / cells)));
    /** @param {number} track */
    const isStale = track => {
        const picture = pictures.get(track);
        return !picture?.isExact || picture.shift !== shift || picture.version !== version || picture.search !== search ||
            picture.from > view.from || picture.to < view.to;
    };
    const stale = state.gone ? [] : tracksInView(SCROLL_MARGIN_PX).filter(isStale);
    if (stale.length && !isAsking) {
        isAsking = true;
        const askAgain = () => {
            isAsking = false;
            changed();
        };
        // While scrolling, one request for many rows costs less than one in each frame.
        const isScrolling = !tracksInView(0).some(isStale) && stale.some(track => !pictures.has(track));
        fetchPictures((isScrolling ? tracksInView(AHEAD_PX).filter(isStale) : stale).slice(0, MAX_TRACKS), shift).then(askAgain, error => {
            reportFailure(error);
            setTimeout(askAgain, RETRY_MS);
        });
    }
    return !stale.length;
}
