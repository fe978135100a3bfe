/** What is under the pointer. It is looked up whenever the timeline is drawn, so it holds as the view moves. */
import { swatch } from '../core/colors.js';
import { byId, make, quiet, styled } from '../core/dom.js';
import { countOf, countText, durationText, valueText } from '../core/format.js';
import { rowAt } from './layout.js';
import { lossText } from './losses.js';
import { findAt } from './paint_row.js';
import { STATE_NAMES, Shape, isPlaceholder } from './pictures.js';
import { threadName } from './rows.js';
import { timelineSurface } from './timeline.js';

const canvas = byId('timeline'), tooltip = byId('tooltip');
/** The pointer's last move over the timeline, while it is there. @type {PointerEvent | null} */
let pointer = null;

/** @param {number} x @param {number} y @returns {{ row?: Row } & ReturnType<typeof findAt>} */
export function targetAt(x, y) {
    const screenRow = y < canvas.clientHeight ? rowAt(y) : undefined;
    return screenRow ? { row: screenRow.row, ...findAt(timelineSurface(), screenRow, x, y) } : {};
}

/** @param {Mark} mark */
function describeMark(mark) {
    if (isPlaceholder(mark.shape))
        return [`${countOf(mark.count, 'event')}, ${mark.shape === Shape.UNREAD ? 'still being read' : 'damaged'}`];
    const name = mark.shape === Shape.RUN ? threadName(mark.label) : mark.shape === Shape.STATE ? STATE_NAMES[mark.label] : mark.name;
    const length = mark.end === Infinity ? 'still running'
        : `${mark.shape === Shape.FRAME ? 'on the stack for about ' : mark.incomplete ? 'at least ' : ''}${durationText(mark.end - mark.start)}`;
    const remark = mark.count > 1 ? `and ${countText(mark.count - 1)} more` : mark.shape === Shape.INSTANT ? '' : length;
    return [mark.shape !== Shape.STATE && swatch(name), name, ' ', quiet(remark)];
}

/** @param {CounterMark} mark */
function describeCounter({ count, low, high, last, hasNonFinite }) {
    if (count === 1)
        return valueText(last);
    return isNaN(low) ? `${countOf(count, 'sample')}, none of them finite`
        : `${valueText(low)} to ${valueText(high)} in ${countOf(count, 'sample')}${hasNonFinite ? ', some not finite' : ''}`;
}

export function showTooltip() {
    if (!pointer || pointer.buttons) {
        tooltip.hidden = true;
        return;
    }
    const { clientX, clientY } = pointer, { left, top } = canvas.getBoundingClientRect();
    const { mark, counter, loss } = targetAt(clientX - left, clientY - top);
    canvas.style.cursor = pointer.shiftKey ? 'grab' : mark || counter ? 'pointer' : '';
    tooltip.hidden = !mark && !counter && !loss;
    tooltip.replaceChildren(make('div', {}, ...mark ? describeMark(mark) : [counter && describeCounter(counter)]),
                            make('div', { className: 'bad' }, loss && lossText(loss)));
    styled(tooltip, { left: `${Math.max(0, Math.min(clientX + 12, innerWidth - tooltip.offsetWidth - 4))}px`,
                      top: `${Math.min(clientY + 16, innerHeight - tooltip.offsetHeight - 4)}px` });
}

for (const type of /** @type {const} */ (['pointermove', 'pointerleave'])) {
    canvas.addEventListener(type, event => {
        pointer = type === 'pointermove' ? event : null;
        showTooltip();
    });
}
