/** Drawing the whole timeline: the ruler, the rows, and the selection and its flows over them. */
import { Surface, colors } from './canvas.js';
import { byId } from './dom.js';
import { durationText, timeText } from './format.js';
import { laneOf, paintRow } from './paint_row.js';
import { Shape, markOf } from './pictures.js';
import { RULER, rowsByTrack, screenY, scrolledTop, visibleBands } from './rows.js';
import { state } from './state.js';

const TICK_SPACING = 115;

export function timelineSurface() {
    return new Surface(byId('timeline'), state.view);
}

/** Round times, far enough apart to be labelled. @param {Surface} surface */
export function ticksOf({ span, pixelsPerNs }) {
    const least = Math.max(TICK_SPACING / pixelsPerNs, 1), power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find(factor => power * factor >= least) ?? 10), ticks = [];
    const scale = Math.max(Math.abs(span.from), Math.abs(span.to)), first = Math.floor(span.from / step);
    for (let i = 0; i <= (span.to - span.from) / step + 1; i++)
        ticks.push({ ts: (first + i) * step, text: timeText((first + i) * step, step, scale) });
    return ticks;
}

/** Where an event is on the screen, or would be. @param {Surface} surface @param {Place} place */
export function boxOf(surface, place) {
    const row = rowsByTrack.get(place.track);
    if (!row)
        return null;
    const mark = markOf(place), shape = place.type === 'tracepoint' ? Shape.INSTANT : Shape.NESTED;
    const [inset, height] = laneOf(row, place.track, mark ?? { shape, lane: place.depth });
    const isHidden = !row.isPinned && row.group && state.folded.has(row.group.key);
    const end = mark?.end === Infinity ? state.session.to : place.ts + place.dur;
    return { row, inset, height, left: surface.x(place.ts), right: surface.x(end), y: screenY(row) + (isHidden ? 4 : inset) };
}

/** @param {Surface} surface @param {number} x @param {number} y @param {number} toX @param {number} toY */
function paintArrow(surface, x, y, toX, toY) {
    const { context } = surface, bend = Math.max(16, Math.abs(toX - x) * 0.7), head = toX < x - 1 ? -7 : 7;
    context.beginPath();
    context.moveTo(x, y);
    context.bezierCurveTo(x, y + (toY - y) / 2, toX - Math.sign(head) * bend, toY, toX - head, toY);
    context.stroke();
    surface.polygon(colors.text, [[toX, toY], [toX - head, toY - 4], [toX - head, toY + 4]]);
    surface.box(colors.text, x - 2, y - 2, 4, 4);
}

/** @param {Surface} surface @param {TraceEvent} event */
function paintSelected(surface, event) {
    const box = boxOf(surface, event), { context } = surface;
    if (!box)
        return;
    context.strokeStyle = colors.text;
    context.lineWidth = 1.25;
    for (const flow of event.flows) {
        const other = flow.other && boxOf(surface, flow.other);
        const [from, to] = flow.isOutgoing ? [box, other] : [other, box];
        if (from && to) // from an edge, to keep off the name
            paintArrow(surface, surface.x(flow.fromTs), from.y + (to.y < from.y ? 0 : from.height), surface.x(flow.toTs), to.y + to.height / 2);
    }
    const margin = box.right - box.left < 4 ? 3 : 0;
    context.lineWidth = 2;
    if (box.row.isPinned || box.y >= scrolledTop())
        context.strokeRect(Math.floor(box.left) - margin, box.y, Math.round(box.right - box.left) + 2 * margin, box.height);
    context.lineWidth = 1;
}

/** @param {Surface} surface @param {Band} band */
function paintBand(surface, band) {
    paintRow(surface, band);
    const { range } = state, { row, y } = band;
    if (range && (!range.rows.length || range.rows.includes(row.key) || range.rows.includes(row.group?.key ?? ''))) {
        const left = surface.x(range.from);
        surface.faintly(0.16, () => surface.box(colors.accent, left, y, surface.x(range.to) - left, row.height));
    }
}

/** @param {Surface} surface @param {TimeRange} range */
function paintRangeEnds(surface, range) {
    const left = Math.round(surface.x(range.from)), right = Math.round(surface.x(range.to));
    for (const x of [left, right])
        surface.box(colors.accent, x, 0, 1, surface.height);
    const text = durationText(range.to - range.from), width = surface.context.measureText(text).width + 12;
    const middle = (Math.max(left, 0) + Math.min(right, surface.width)) / 2;
    surface.box(colors.accent, left, RULER - 3, right - left, 2);
    if (right < 0 || left > surface.width)
        return;
    surface.box(colors.accent, middle - width / 2, 4, width, RULER - 6);
    surface.text(colors.page, text, middle - width / 2 + 6, RULER / 2 + 1);
}

/** @param {Surface} surface */
export function paintTimeline(surface) {
    const { width, height } = surface, ticks = ticksOf(surface), bands = visibleBands();
    surface.clear();
    for (const { ts } of ticks)
        surface.box(colors.grid, Math.floor(surface.x(ts)), 0, 1, height);
    bands.filter(({ row }) => !row.isPinned).forEach(band => paintBand(surface, band));
    surface.box(colors.page, 0, 0, width, scrolledTop());
    bands.filter(({ row }) => row.isPinned).forEach(band => paintBand(surface, band));
    surface.box(colors.line, 0, scrolledTop() - 1, width, scrolledTop() > RULER ? 2 : 1);
    if (state.event)
        paintSelected(surface, state.event);

    surface.box(colors.page, 0, 0, width, RULER - 1);
    surface.box(colors.line, 0, RULER - 1, width, 1);
    for (const { ts, text } of ticks) {
        const x = Math.floor((ts - surface.span.from) * surface.pixelsPerNs);
        surface.box(colors.line, x, 6, 1, RULER - 6);
        surface.text(colors.quiet, text, x + 5, RULER / 2 + 1);
    }
    if (state.range)
        paintRangeEnds(surface, state.range);
    byId('span').textContent = `${durationText(surface.span.to - surface.span.from)} in view`;
}
