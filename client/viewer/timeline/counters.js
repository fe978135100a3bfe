/** A counter's graph, which has a line only where the value is known. */
import { compactText } from '../core/format.js';
import { state } from '../core/state.js';
import { colorOf, colors } from './canvas.js';
import { PADDING } from './layout.js';
import { lossesOfProcess } from './losses.js';
import { pictures } from './pictures.js';

/** @typedef {import('./canvas.js').Surface} Surface */

const REACH_PX = 4;

/** The marks in view. A value holds until the next, a loss of its process's events, or the last of those events.
 * @param {Surface} surface @param {Row} row */
function stepsOf({ span }, row) {
    const marks = pictures.get(row.track)?.counters ?? [], losses = lossesOfProcess(row.upid);
    const processEnd = row.upid && row.group ? row.group.end : state.session.to;
    let loss = 0;
    return marks.map((mark, i) => {
        while (loss < losses.length && losses[loss].end <= mark.end)
            loss++;
        const next = marks[i + 1]?.start ?? Infinity;
        const until = Math.max(mark.end, isFinite(mark.last) ? Math.min(next, losses[loss]?.start ?? Infinity, processEnd) : -Infinity);
        return { mark, until, isJoined: until >= next && isFinite(mark.last) };
    }).filter(({ mark, until }) => mark.start <= span.to && until >= span.from);
}

/** The scale is that of what is in view, and includes zero. @param {Surface} surface @param {ScreenRow} screenRow */
export function paintCounter(surface, { row, y }) {
    const steps = stepsOf(surface, row), { context } = surface;
    if (!steps.length)
        return;
    const values = steps.flatMap(({ mark }) => mark.end < surface.span.from ? [mark.last] : [mark.low, mark.high]).filter(isFinite);
    const lowest = Math.min(0, ...values), highest = Math.max(0, ...values);
    const top = y + PADDING + 1, height = row.height - 2 * PADDING - 2;
    /** Halved, as the difference of two doubles may overflow. @param {number} value */
    const level = value => top + height * (highest > lowest ? Math.min(Math.max((highest / 2 - value / 2) / (highest / 2 - lowest / 2), 0), 1) : 1);
    const line = new Path2D(), area = new Path2D(), ends = new Path2D();
    let isOpen = false;
    for (const [i, { mark, until, isJoined }] of steps.entries()) {
        const x = surface.x(mark.start), end = surface.x(until);
        const levels = (mark.count > 1 ? [mark.low, mark.high, mark.last] : [mark.last]).filter(isFinite).map(level);
        if (!levels.length)
            continue;
        if (!isOpen) {
            line.moveTo(x, levels[0]);
            area.moveTo(x, level(0));
        }
        const last = levels[levels.length - 1];
        for (const path of [line, area]) {
            levels.forEach(each => path.lineTo(x, each));
            path.lineTo(end, last);
        }
        isOpen = isJoined && isFinite(steps[i + 1]?.mark.low);
        if (!isOpen) {
            area.lineTo(end, level(0));
            ends.rect(end - 1.5, last - 1.5, 3, 3);
        }
    }
    surface.use(colorOf(row.title));
    surface.faintly(0.55, () => context.fill(area));
    surface.use(context.strokeStyle = colors.quiet);
    context.stroke(line);
    context.fill(ends);
    for (const { mark } of steps.filter(step => step.mark.hasNonFinite)) {
        const x = surface.x(mark.start), middle = top + height / 2;
        surface.polygon(colors.bad, [[x, middle - 5], [x + 4, middle], [x, middle + 5], [x - 4, middle]]);
    }
    const scale = lowest ? `${compactText(lowest)} to ${compactText(highest)}` : compactText(highest);
    surface.faintly(0.8, () => surface.box(colors.page, 0, y + 1, surface.widthOf(scale) + 8, 13));
    surface.text(colors.quiet, scale, 4, y + 8);
}

/** @param {Surface} surface @param {Row} row @param {number} x */
export function counterAt(surface, row, x) {
    const step = stepsOf(surface, row).findLast(({ mark }) => surface.x(mark.start) <= x + (mark.hasNonFinite ? REACH_PX : 1));
    return step && x <= surface.x(step.until) + REACH_PX ? step.mark : undefined;
}
