/** Drawing the whole timeline: the ruler, the rows, and the selection and its flows over them. */
import { byId, setText } from '../core/dom.js';
import { durationText, timeText } from '../core/format.js';
import { state } from '../core/state.js';
import { paintCriticalPath, paintMessages, paintSelected } from './arrows.js';
import { Surface, colors } from './canvas.js';
import { RULER, scrolledTop, visibleRows } from './layout.js';
import { paintLosses } from './losses.js';
import { paintRow } from './paint_row.js';
import { paintScrolledRows } from './row_images.js';

const TICK_SPACING = 115;

export function timelineSurface() {
    return new Surface(byId('timeline'), state.view);
}

/** Round times since the session's start, which a ring moves, far enough apart to be labelled. @param {Surface} surface */
export function ticksOf({ span, pixelsPerNs }) {
    const least = Math.max(TICK_SPACING / pixelsPerNs, 1), power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find(factor => power * factor >= least) ?? 10), ticks = [];
    const { start } = state.session, first = Math.floor((span.from - start) / step);
    const scale = Math.max(Math.abs(span.from - start), Math.abs(span.to - start));
    for (let i = 0; i <= (span.to - span.from) / step + 1; i++)
        ticks.push({ ts: start + (first + i) * step, text: timeText((first + i) * step, step, scale) });
    return ticks;
}

/** @param {Surface} surface @param {ScreenRow} screenRow */
function paintOverRow(surface, screenRow) {
    paintLosses(surface, screenRow);
    const { range } = state, { row, y } = screenRow;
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
    const text = durationText(range.to - range.from), width = surface.widthOf(text) + 12;
    const middle = (Math.max(left, 0) + Math.min(right, surface.width)) / 2;
    surface.box(colors.accent, left, RULER - 3, right - left, 2);
    if (right < 0 || left > surface.width)
        return;
    surface.box(colors.accent, middle - width / 2, 4, width, RULER - 6);
    surface.text(colors.page, text, middle - width / 2 + 6, RULER / 2 + 1);
}

/** @param {Surface} surface */
export function paintTimeline(surface) {
    const { width } = surface, ticks = ticksOf(surface), rows = visibleRows();
    const scrolled = rows.filter(({ row }) => !row.isFixed);
    /** @param {Surface} part */
    const paintBackground = part => {
        part.clear();
        for (const { ts } of ticks)
            part.box(colors.grid, Math.floor(part.x(ts)), 0, 1, part.height);
    };
    paintBackground(surface);
    paintScrolledRows(surface, scrolled, paintBackground);
    scrolled.forEach(each => paintOverRow(surface, each));
    surface.box(colors.page, 0, 0, width, scrolledTop());
    for (const each of rows.filter(({ row }) => row.isFixed)) {
        paintRow(surface, each);
        paintOverRow(surface, each);
    }
    surface.box(colors.line, 0, scrolledTop() - 1, width, scrolledTop() > RULER ? 2 : 1);
    paintMessages(surface);
    if (state.event)
        paintSelected(surface, state.event);
    if (state.path && state.showsPath)
        paintCriticalPath(surface, state.path);

    surface.box(colors.page, 0, 0, width, RULER - 1);
    surface.box(colors.line, 0, RULER - 1, width, 1);
    for (const { ts, text } of ticks) {
        const x = Math.floor((ts - surface.span.from) * surface.pixelsPerNs);
        surface.box(colors.line, x, 6, 1, RULER - 6);
        surface.text(colors.quiet, text, x + 5, RULER / 2 + 1);
    }
    if (state.range)
        paintRangeEnds(surface, state.range);
    setText(byId('span'), `${durationText(surface.span.to - surface.span.from)} in view`);
}
