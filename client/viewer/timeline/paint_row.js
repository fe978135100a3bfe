/** Drawing one row, and finding what is drawn at a point of it. */
import { durationText } from '../core/format.js';
import { state } from '../core/state.js';
import { colorOf, colors } from './canvas.js';
import { counterAt, paintCounter } from './counters.js';
import { PADDING, STATES, TRACEPOINTS, frameOffset, lanePlan } from './layout.js';
import { lossAt } from './losses.js';
import { NARROWEST_TEXT, NO_BEGIN, NO_END, Shape, isPlaceholder, pictures } from './pictures.js';
import { threadName, tracksOf } from './rows.js';

/** @typedef {import('./canvas.js').Surface} Surface */

const NARROW_PX = 3, NARROWEST_TORN = 8, REACH_PX = 4, TORN_EDGE = 5;
const STATE_COLORS = /** @type {const} */ (['grid', 'running', 'runnable', 'sleeping', 'uninterruptible', 'quiet', 'quiet', 'grid']);

/** The top and the height, in its row, of a lane of one of the row's tracks.
 * @param {Row} row @param {number} track @param {Pick<Mark, 'shape' | 'lane'>} mark @returns {[number, number]} */
export function laneOf(row, track, { shape, lane }, plan = lanePlan(row)) {
    if (row.type !== 'slices' || isPlaceholder(shape))
        return [PADDING, row.height - 2 * PADDING - 1];
    if (track === row.kernelTrack && shape !== Shape.FRAME)
        return shape === Shape.INSTANT ? [PADDING + STATES, TRACEPOINTS] : [PADDING, STATES - 1];
    const top = shape === Shape.FRAME ? plan.framesTop + frameOffset(row, lane) : plan.top + lane * plan.lane;
    const height = shape === Shape.FRAME ? plan.framesTop + frameOffset(row, lane + 1) - top : plan.lane;
    return [top, height > STATES ? height - 1 : height];
}

/** @param {Mark} mark */
function colorOfMark(mark) {
    if (mark.shape === Shape.STATE)
        return colors[STATE_COLORS[mark.label & 7]];
    return colorOf(mark.shape === Shape.RUN ? threadName(mark.label) : mark.name, mark.shape === Shape.FRAME);
}

/** A zigzag, or dashes in a thin lane, says that the slice goes on beyond what was seen.
 * @param {Surface} surface @param {number} x @param {number} inwards @param {number} y @param {number} height */
function tear(surface, x, inwards, y, height) {
    if (height > STATES)
        surface.polygon(colors.page, [0, 1, 2, 3, 4].map(i => [x + (i % 2 ? inwards : 0), y + height * i / 4]));
    else
        [0.5, 1.3].forEach(share => surface.box(colors.page, Math.round(x + share * inwards) - 1, y, 2, height));
}

/** @param {Surface} surface @param {Mark} mark @param {number} left @param {number} right @param {number} y @param {number} height */
function paintName(surface, mark, left, right, y, height) {
    const x = Math.max(left, 0) + (mark.incomplete & NO_BEGIN ? 8 : 4), room = Math.min(right, surface.width) - x - 3;
    const name = mark.shape === Shape.RUN ? threadName(mark.label) : mark.name;
    const text = mark.count > 1 ? `${name} and ${mark.count - 1} more` : name;
    const used = surface.text(colors.text, text, x, y + height / 2 + 0.5, room);
    if (room - used > 70 && mark.count === 1 && !mark.incomplete && mark.shape !== Shape.FRAME)
        surface.faintly(0.7, () => surface.text(colors.text, durationText(mark.end - mark.start), x + used + 7, y + height / 2 + 0.5));
}

/** @param {Surface} surface @param {ScreenRow} screenRow @param {number} track @param {Mark[]} marks
 * @param {(mark: Mark) => string} colorFor @param {number} narrowest */
function paintMarks(surface, { row, y: top }, track, marks, colorFor, narrowest = 1) {
    const { from, to } = surface.span, plan = lanePlan(row), instants = [];
    /** Boxes are drawn a colour at a time. @type {Map<string, number[]>} */
    const boxesByColor = new Map();
    /** What has room for a name or a torn edge. @type {[Mark, number, number, number, number][]} */
    const wide = [];
    for (const mark of marks) {
        if (mark.start > to || mark.end < from)
            continue;
        if (mark.shape === Shape.INSTANT) {
            instants.push(mark);
            continue;
        }
        const [inset, height] = laneOf(row, track, mark, plan), y = top + inset;
        if (y > surface.height || y + height < 0)
            continue;
        const left = Math.floor(surface.x(mark.start));
        const width = Math.max(Math.floor(surface.x(Math.min(mark.end, state.session.to))) - left, narrowest);
        if (mark.shape === Shape.DAMAGED) {
            surface.hatch(colors.bad, left, y, width, height);
        } else if (mark.shape === Shape.UNREAD) {
            surface.box(colors.line, left, y, width + 1, height);
        } else {
            const color = colorFor(mark), hasGap = width > NARROW_PX && mark.count === 1 && mark.shape !== Shape.STATE;
            const boxes = boxesByColor.get(color) ?? [];
            boxesByColor.set(color, boxes);
            boxes.push(left, y, width - Number(hasGap), height);
            if (width >= (mark.incomplete ? NARROWEST_TORN : NARROWEST_TEXT) && mark.shape !== Shape.STATE)
                wide.push([mark, left, left + width, y, height]);
        }
    }
    for (const [color, boxes] of boxesByColor)
        for (let i = 0; i < boxes.length; i += 4)
            surface.box(color, boxes[i], boxes[i + 1], boxes[i + 2], boxes[i + 3]);
    for (const [mark, left, right, y, height] of wide) {
        if (mark.incomplete & NO_BEGIN)
            tear(surface, left, TORN_EDGE, y, height);
        if (mark.incomplete & NO_END)
            tear(surface, right, -TORN_EDGE, y, height);
        if (right - left >= NARROWEST_TEXT && height > STATES)
            paintName(surface, mark, left, right, y, height);
    }
    for (const mark of instants) {
        const [inset, height] = laneOf(row, track, mark, plan), x = surface.x(mark.start), y = top + inset;
        const half = Math.min(5, height / 2), color = colorFor(mark);
        surface.polygon(color, [[x, y], [x + half, y + height], [x, y + height * 0.7], [x - half, y + height]]);
        surface.context.closePath();
        surface.context.strokeStyle = color === colors.line ? color : colors.quiet;
        surface.context.stroke();
    }
}

/** During a search, what has a name is grey, and the matches are drawn over it. @param {Mark} mark */
function colorInSearch(mark) {
    return mark.shape === Shape.STATE || mark.shape === Shape.RUN ? colorOfMark(mark) : colors.line;
}

/** @param {Surface} surface @param {ScreenRow} screenRow */
export function paintRow(surface, screenRow) {
    const { row, y } = screenRow, isGroup = row.type === 'group';
    if (isGroup)
        surface.box(colors.band, 0, y, surface.width, row.height);
    surface.box(isGroup ? colors.line : colors.grid, 0, y + row.height - 1, surface.width, 1);
    if (row.type === 'counter')
        paintCounter(surface, screenRow);
    for (const track of tracksOf(row)) {
        const picture = pictures.get(track);
        if (!picture)
            continue;
        paintMarks(surface, screenRow, track, picture.marks, picture.search ? colorInSearch : colorOfMark);
        paintMarks(surface, screenRow, track, picture.matches, colorOfMark, NARROW_PX);
    }
}

/** @param {Surface} surface @param {ScreenRow} screenRow @param {number} x @param {number} y
 * @returns {{ mark?: Mark, counter?: CounterMark, loss?: import('./losses.js').LossBlock }} */
export function findAt(surface, { row, y: top }, x, y) {
    const loss = lossAt(surface, row, x), plan = lanePlan(row);
    if (row.type === 'counter')
        return { loss, counter: counterAt(surface, row, x) };
    /** @param {'marks' | 'matches'} which */
    const nearestOf = which => {
        let mark, nearest = REACH_PX;
        for (const track of tracksOf(row)) {
            for (const each of pictures.get(track)?.[which] ?? []) {
                const [inset, height] = laneOf(row, track, each, plan);
                const distance = Math.max(surface.x(each.start) - x, x - surface.x(Math.min(each.end, state.session.to)), 0);
                // A marker is drawn over slices, and is wider than its time.
                const away = distance - (each.shape === Shape.INSTANT ? REACH_PX : isPlaceholder(each.shape) ? -1 : 0);
                if (y >= top + inset && y < top + inset + height + Number(height > STATES) && away <= nearest)
                    [mark, nearest] = [each, away];
            }
        }
        return mark;
    };
    return { loss, mark: nearestOf('matches') ?? nearestOf('marks') };
}
