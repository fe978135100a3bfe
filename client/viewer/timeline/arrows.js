/** What is drawn across rows: the selected event with its flows and its critical path, and the messages in view. */
import { runJob } from '../core/api.js';
import { changed, reportFailure, state } from '../core/state.js';
import { colors } from './canvas.js';
import { screenY, scrolledTop, shownRow } from './layout.js';
import { laneOf } from './paint_row.js';
import { Shape, isSample, markOf, pictures } from './pictures.js';
import { rowsByTrack } from './rows.js';

/** @typedef {import('./canvas.js').Surface} Surface */
/** An end of a message. Its lane was found in that picture. @typedef {{ track: number, ts: number, lane: number, picture?: Picture }} End */

const NO_MESSAGES = { from: 0, to: -1, version: -1, areTooMany: false, arrows: /** @type {End[][]} */ ([]) };
let messages = NO_MESSAGES, isAsking = false;

/** Where a lane is on the screen, or would be. Nothing if the filter hides its row.
 * @param {number} track @param {Pick<Mark, 'shape' | 'lane'>} mark */
function laneBox(track, mark) {
    const row = shownRow(rowsByTrack.get(track));
    if (!row)
        return null;
    const [inset, height] = laneOf(row, track, mark);
    return { row, inset, height, y: screenY(row) + inset };
}

/** @param {EventRef} event */
export function boxOf(event) {
    if (isSample(event))
        return laneBox(event.track, { shape: Shape.FRAME, lane: event.depth });
    return laneBox(event.track, markOf(event) ?? { shape: event.type === 'tracepoint' ? Shape.INSTANT : Shape.NESTED, lane: event.depth });
}

/** @param {Surface} surface @param {string} color @param {number} x @param {number} y @param {number} toX @param {number} toY */
function paintCurve(surface, color, x, y, toX, toY) {
    const { context } = surface, bend = Math.max(16, Math.abs(toX - x) * 0.7), head = toX < x - 1 ? -7 : 7;
    context.strokeStyle = color;
    context.beginPath();
    context.moveTo(x, y);
    context.bezierCurveTo(x, y + (toY - y) / 2, toX - Math.sign(head) * bend, toY, toX - head, toY);
    context.stroke();
    surface.polygon(color, [[toX, toY], [toX - head, toY - 4], [toX - head, toY + 4]]);
    surface.box(color, x - 2, y - 2, 4, 4);
}

/** @param {Surface} surface @param {TraceEvent} event */
export function paintSelected(surface, event) {
    const box = boxOf(event), { context } = surface;
    if (!box)
        return;
    context.lineWidth = 1.25;
    for (const flow of event.flows) {
        const other = flow.other && boxOf(flow.other);
        const [from, to] = flow.isOutgoing ? [box, other] : [other, box];
        if (from && to) // from an edge, to keep off the name
            paintCurve(surface, colors.text, surface.x(flow.fromTs), from.y + (to.y < from.y ? 0 : from.height), surface.x(flow.toTs), to.y + to.height / 2);
    }
    const left = surface.x(event.ts), right = surface.x(markOf(event)?.end === Infinity ? state.session.to : event.ts + event.dur);
    const margin = right - left < 4 ? 3 : 0;
    context.strokeStyle = colors.text;
    context.lineWidth = 2;
    if (box.row.isFixed || box.y >= scrolledTop())
        context.strokeRect(Math.floor(left) - margin, box.y, Math.round(right - left) + 2 * margin, box.height);
    context.lineWidth = 1;
}

/** A line along the top of each thread that has the path, and down or up to the next. @param {Surface} surface @param {PathLeg[]} legs */
export function paintCriticalPath(surface, legs) {
    const { context } = surface;
    let isJoined = false;
    context.beginPath();
    for (const { track, from, to } of legs) {
        const box = to >= surface.span.from && from <= surface.span.to && laneBox(track, { shape: Shape.NESTED, lane: 0 });
        if (box) {
            context[isJoined ? 'lineTo' : 'moveTo'](surface.x(from), box.y);
            context.lineTo(surface.x(to), box.y);
        }
        isJoined = Boolean(box);
    }
    Object.assign(context, { strokeStyle: colors.path, lineWidth: 3, lineJoin: 'round' }).stroke();
    context.lineWidth = 1;
}

/** The middle of the innermost mark at an end of a message. @param {End} end */
function heightOfEnd(end) {
    const picture = pictures.get(end.track);
    if (picture !== end.picture) {
        end.picture = picture;
        end.lane = (picture?.marks ?? []).reduce(
            (lane, mark) => mark.shape <= Shape.INSTANT && mark.start <= end.ts && end.ts <= mark.end ? Math.max(lane, mark.lane) : lane, 0);
    }
    const box = laneBox(end.track, { shape: Shape.NESTED, lane: end.lane });
    return box && box.y + box.height / 2;
}

/** @param {Surface} surface */
export function paintMessages(surface) {
    const { context, span, pixelsPerNs } = surface, lines = new Path2D(), heads = new Path2D();
    for (const [from, to] of state.hidesMessages ? [] : messages.arrows) {
        const y = heightOfEnd(from), toY = heightOfEnd(to);
        if (y === null || toY === null)
            continue;
        // An arrow that leaves the view keeps its slope.
        const [x, toX] = [from, to].map(({ ts }) => Math.min(Math.max((ts - span.from) * pixelsPerNs, -1e6), 1e6));
        const angle = Math.atan2(toY - y, toX - x);
        lines.moveTo(x, y);
        lines.lineTo(toX, toY);
        heads.moveTo(toX, toY);
        for (const side of [-0.4, 0.4])
            heads.lineTo(toX - 7 * Math.cos(angle + side), toY - 7 * Math.sin(angle + side));
    }
    surface.use(context.strokeStyle = colors.text);
    surface.faintly(0.55, () => {
        context.stroke(lines);
        context.fill(heads);
    });
}

export function hasTooManyMessages() {
    return messages.areTooMany;
}

/** Asks for the messages in view, one request at a time. Returns whether they are at hand. */
export function refreshMessages() {
    const { session, version } = state, from = Math.floor(state.view.from), to = Math.ceil(state.view.to);
    const isCovered = messages.areTooMany ? from === messages.from && to === messages.to : from >= messages.from && to <= messages.to;
    if (!session.hasMessages || state.hidesMessages || state.gone || (isCovered && version === messages.version))
        return true;
    if (!isAsking) {
        isAsking = true;
        runJob('arrows', { from, to }).catch(reportFailure).then(answer => {
            const ends = /** @type {number[][] | null | undefined} */ (answer);
            const arrows = (ends ?? []).map(([track, ts, toTrack, toTs]) => [{ track, ts, lane: 0 }, { track: toTrack, ts: toTs, lane: 0 }]);
            messages = { from, to, version, areTooMany: ends === null, arrows };
            isAsking = false;
            changed();
        });
    }
    return false;
}
