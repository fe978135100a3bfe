/** Drawing one row, and finding what is drawn at a point of it. */
import { colorOf, colors } from './canvas.js';
import { compactText, countOf, durationText } from './format.js';
import { NO_BEGIN, NO_END, Shape, losses, pictures } from './pictures.js';
import { LANE, PADDING, STATES, TRACEPOINTS, lanePlan, processesById, tracksById } from './rows.js';
import { state } from './state.js';

/** @typedef {import('./canvas.js').Surface} Surface */

const WIDEST_SLIVER = 3, NARROWEST_TEXT = 22, REACH_PX = 4, TORN_EDGE = 5;
const STATE_COLORS = /** @type {const} */ (['grid', 'running', 'runnable', 'sleeping', 'uninterruptible', 'quiet', 'quiet', 'grid']);

/** @param {number} kernelTrack */
export function threadName(kernelTrack) {
    const track = tracksById.get(kernelTrack), process = processesById.get(track?.upid ?? null)?.name;
    const name = `${track?.name ?? 'thread'} ${track?.tid ?? ''}`.trim();
    return process && process !== track?.name ? `${name} (${process})` : name;
}

/** The top and the height, in its row, of a lane of one of the row's tracks.
 * @param {Row} row @param {number} track @param {Pick<Mark, 'shape' | 'lane'>} mark @returns {[number, number]} */
export function laneOf(row, track, { shape, lane }, plan = lanePlan(row)) {
    if (row.type !== 'slices' || shape >= Shape.UNREAD)
        return [PADDING, row.height - 2 * PADDING - 1];
    if (track === row.kernelTrack)
        return shape === Shape.INSTANT ? [PADDING + STATES, TRACEPOINTS] : [PADDING, STATES - 1];
    return [plan.top + lane * plan.lane, plan.lane === LANE ? LANE - 1 : plan.lane];
}

/** @param {Mark} mark */
function colorOfMark(mark) {
    if (mark.shape === Shape.STATE)
        return colors[STATE_COLORS[mark.label & 7]];
    return colorOf(mark.shape === Shape.RUN ? threadName(mark.label) : mark.name);
}

/** A zigzag says that the slice goes on beyond what was seen.
 * @param {Surface} surface @param {number} x @param {number} inwards @param {number} y @param {number} height */
function tear(surface, x, inwards, y, height) {
    surface.polygon(colors.page, [0, 1, 2, 3, 4].map(i => [x + (i % 2 ? inwards : 0), y + height * i / 4]));
}

/** @param {Surface} surface @param {Mark} mark @param {number} left @param {number} right @param {number} y @param {number} height */
function decorate(surface, mark, left, right, y, height) {
    if (mark.incomplete & NO_BEGIN)
        tear(surface, left, TORN_EDGE, y, height);
    if (mark.incomplete & NO_END)
        tear(surface, right, -TORN_EDGE, y, height);
    const x = Math.max(left, 0) + (mark.incomplete & NO_BEGIN ? 8 : 4), room = Math.min(right, surface.width) - x - 3;
    const name = mark.shape === Shape.RUN ? threadName(mark.label) : mark.name;
    const text = mark.count > 1 ? `${name} and ${mark.count - 1} more` : name;
    const used = surface.text(colors.text, text, x, y + height / 2 + 0.5, room);
    if (room - used > 70 && mark.count === 1 && !mark.incomplete)
        surface.faintly(0.7, () => surface.text(colors.text, durationText(mark.end - mark.start), x + used + 7, y + height / 2 + 0.5));
}

/** @param {Surface} surface @param {Band} band @param {number} track */
function paintMarks(surface, { row, y: top }, track) {
    const { from, to } = surface.span, search = state.search.toLowerCase(), plan = lanePlan(row);
    /** @type {Map<string, boolean>} */
    const matches = new Map();
    /** @param {Mark} mark */
    const colorFor = mark => {
        if (!search || mark.shape > Shape.INSTANT)
            return colorOfMark(mark);
        if (!matches.has(mark.name))
            matches.set(mark.name, mark.name.toLowerCase().includes(search));
        return matches.get(mark.name) ? colorOfMark(mark) : colors.line;
    };
    const instants = [];
    /** Narrow marks are most of a dense picture, and are drawn a colour at a time. @type {Map<string, number[]>} */
    const slivers = new Map();
    /** @param {string} color */
    const sliversOf = color => slivers.get(color) ?? /** @type {number[]} */ (slivers.set(color, []).get(color));
    for (const mark of pictures.get(track)?.marks ?? []) {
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
        const width = Math.max(Math.floor(surface.x(Math.min(mark.end, state.session.to))) - left, 1);
        if (mark.shape === Shape.DAMAGED)
            surface.hatch(colors.bad, left, y, width, height);
        else if (mark.shape === Shape.UNREAD)
            surface.box(colors.line, left, y, width + 1, height);
        else if (width > WIDEST_SLIVER)
            surface.box(colorFor(mark), left, y, mark.count === 1 && mark.shape !== Shape.STATE ? width - 1 : width, height);
        else
            sliversOf(colorFor(mark)).push(left, y, width, height);
        if (width >= NARROWEST_TEXT && height > STATES && mark.shape < Shape.STATE)
            decorate(surface, mark, left, left + width, y, height);
    }
    for (const [color, boxes] of slivers)
        for (let i = 0; i < boxes.length; i += 4)
            surface.box(color, boxes[i], boxes[i + 1], boxes[i + 2], boxes[i + 3]);
    for (const mark of instants) {
        const [inset, height] = laneOf(row, track, mark, plan), x = surface.x(mark.start), y = top + inset;
        const half = Math.min(5, height / 2), color = colorFor(mark);
        surface.polygon(color, [[x, y], [x + half, y + height], [x, y + height * 0.7], [x - half, y + height]]);
        surface.context.closePath();
        surface.context.strokeStyle = color === colors.line ? color : colors.quiet;
        surface.context.stroke();
    }
}

/** A value holds until the next. The scale is that of what is in view, and includes zero.
 * @param {Surface} surface @param {Band} band */
function paintCounter(surface, { row, y }) {
    const { from, to } = surface.span, all = pictures.get(row.track)?.samples ?? [];
    const samples = all.filter((sample, i) => sample.start <= to && (all[i + 1]?.start ?? Infinity) >= from);
    if (!samples.length)
        return;
    const values = samples.flatMap(sample => sample.end < from ? [sample.last] : [sample.low, sample.high]).filter(isFinite);
    const lowest = Math.min(0, ...values), highest = Math.max(0, ...values);
    const top = y + PADDING + 1, height = row.height - 2 * PADDING - 2;
    /** @param {number} value */
    const level = value => top + height * Math.min(Math.max((highest - (value || 0)) / (highest - lowest) || Number(!highest && !lowest), 0), 1);
    const line = new Path2D(), area = new Path2D();
    area.moveTo(surface.x(samples[0].start), level(0));
    samples.forEach((sample, i) => {
        const x = surface.x(sample.start), end = surface.x(samples[i + 1]?.start ?? state.session.to);
        for (const path of [line, area]) {
            for (const value of sample.count > 1 ? [sample.low, sample.high, sample.last] : [sample.last])
                path.lineTo(x, level(value));
            path.lineTo(end, level(sample.last));
        }
    });
    area.lineTo(surface.x(state.session.to), level(0));
    surface.use(colorOf(row.title));
    surface.faintly(0.55, () => surface.context.fill(area));
    surface.context.strokeStyle = colors.quiet;
    surface.context.stroke(line);
    const scale = lowest ? `${compactText(lowest)} to ${compactText(highest)}` : compactText(highest);
    surface.faintly(0.8, () => surface.box(colors.page, 0, y + 1, surface.context.measureText(scale).width + 8, 13));
    surface.text(colors.quiet, scale, 4, y + 8);
}

/** A loss of a thread shows on it and on its process; one of a process, or of all, on each row of that. @param {Row} row */
function lossesOn(row) {
    return losses.filter(loss => loss.utid && row.type !== 'group' ? loss.utid === row.utid : !loss.upid || loss.upid === row.upid);
}

/** @param {Loss} loss */
export function lossText({ events, reason }) {
    return `${events === null ? 'An unknown number of events' : countOf(events, 'event')} lost (${reason})`;
}

/** @param {Surface} surface @param {Band} band */
export function paintRow(surface, band) {
    const { row, y } = band, isGroup = row.type === 'group';
    if (isGroup)
        surface.box(colors.band, 0, y, surface.width, row.height);
    surface.box(isGroup ? colors.line : colors.grid, 0, y + row.height - 1, surface.width, 1);
    if (row.type === 'counter')
        paintCounter(surface, band);
    else
        [row.kernelTrack, row.track].forEach(track => paintMarks(surface, band, track));
    for (const loss of lossesOn(row)) {
        const left = Math.floor(surface.x(loss.start)), width = Math.max(surface.x(loss.end) - left, 2);
        surface.hatch(colors.bad, left, y, width, row.height - 1);
        surface.box(colors.bad, left, y, width, width < 4 ? row.height - 1 : 2);
        if (width > 200 && isGroup)
            surface.text(colors.bad, lossText(loss), Math.max(left, 0) + 6, y + row.height / 2 + 1, width - 12);
    }
}

/** @param {Surface} surface @param {Band} band @param {number} x @param {number} y
 * @returns {{ mark?: Mark, sample?: Sample, loss?: Loss }} */
export function findAt(surface, { row, y: top }, x, y) {
    /** @param {{ start: number, end: number }} stretch */
    const distance = ({ start, end }) => Math.max(surface.x(start) - x, x - surface.x(Math.min(end, state.session.to)), 0);
    const loss = lossesOn(row).find(each => distance(each) <= REACH_PX);
    if (row.type === 'counter')
        return { loss, sample: pictures.get(row.track)?.samples.findLast(sample => surface.x(sample.start) <= x + 1) };
    const plan = lanePlan(row);
    let mark, nearest = REACH_PX;
    for (const track of [row.kernelTrack, row.track]) {
        for (const each of pictures.get(track)?.marks ?? []) {
            const [inset, height] = laneOf(row, track, each, plan);
            // A marker is drawn over slices, and is wider than its time.
            const away = distance(each) - (each.shape === Shape.INSTANT ? REACH_PX : each.shape >= Shape.UNREAD ? -1 : 0);
            if (y >= top + inset && y <= top + inset + height && away <= nearest)
                [mark, nearest] = [each, away];
        }
    }
    return { loss, mark };
}
