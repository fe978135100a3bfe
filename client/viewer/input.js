/** The mouse and the keyboard on the timeline, as in Perfetto. */
import { swatch } from './colors.js';
import { byId, make, quiet, styled } from './dom.js';
import { onDrag } from './drag.js';
import { countOf, countText, durationText, valueText } from './format.js';
import { findAt, lossText, threadName } from './paint_row.js';
import { STATE_NAMES, Shape, idOf } from './pictures.js';
import { RULER, bandAt, rowsBetween } from './rows.js';
import { searchOn } from './search.js';
import { goTo, select, zoomToSelection } from './selection.js';
import { changed, follow, pan, setView, state, zoom } from './state.js';
import { timelineSurface } from './timeline.js';

const ZOOM_PER_WHEEL_PX = 0.004, WHEEL_LINE_PX = 20, ZOOM_PER_SECOND = 4, PAN_PER_SECOND = 1.2, LONGEST_STEP_S = 0.1;

const canvas = byId('timeline'), scroller = byId('scroller'), tooltip = byId('tooltip');
/** Where the keys zoom, as a share of the width. */
let pointerShare = 0.5;
/** A range is analysed only once it has been let go. */
export let isSelectingRange = false;

/** @param {number} x @param {number} y */
function targetAt(x, y) {
    const band = bandAt(y);
    return band ? findAt(timelineSurface(), band, x, y) : {};
}

/** @param {Mark} mark */
function describeMark(mark) {
    if (mark.shape >= Shape.UNREAD)
        return [`${countOf(mark.count, 'event')}, ${mark.shape === Shape.UNREAD ? 'still being read' : 'damaged'}`];
    const name = mark.shape === Shape.RUN ? threadName(mark.label) : mark.shape === Shape.STATE ? STATE_NAMES[mark.label] : mark.name;
    const length = mark.end === Infinity ? 'still running'
        : `${mark.incomplete ? 'at least ' : ''}${durationText(mark.end - mark.start)}`;
    const remark = mark.count > 1 ? `and ${countText(mark.count - 1)} more` : mark.shape === Shape.INSTANT ? '' : length;
    return [mark.shape !== Shape.STATE && swatch(name), name, ' ', quiet(remark)];
}

/** @param {Sample} sample */
function describeSample({ count, low, high, last }) {
    return count > 1 ? `${valueText(low)} to ${valueText(high)} in ${countOf(count, 'sample')}` : valueText(last);
}

canvas.addEventListener('pointermove', event => {
    pointerShare = event.offsetX / canvas.clientWidth;
    const { mark, sample, loss } = event.buttons ? {} : targetAt(event.offsetX, event.offsetY);
    canvas.style.cursor = event.shiftKey ? 'grab' : mark || sample ? 'pointer' : '';
    tooltip.hidden = !mark && !sample && !loss;
    tooltip.replaceChildren(make('div', {}, ...mark ? describeMark(mark) : [sample && describeSample(sample)]),
                            make('div', { className: 'bad' }, loss && lossText(loss)));
    styled(tooltip, { left: `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 4))}px`,
                      top: `${event.clientY + 16}px` });
});
canvas.addEventListener('pointerleave', () => tooltip.hidden = true);

/** @param {import('./drag.js').Point} start @returns {import('./drag.js').Gesture} */
function panning(start) {
    const { from, to } = state.view, { pixelsPerNs } = timelineSurface(), top = scroller.scrollTop;
    return {
        move({ x, y }) {
            setView(from + (start.x - x) / pixelsPerNs, to + (start.x - x) / pixelsPerNs);
            scroller.scrollTop = top + start.y - y;
        },
    };
}

/** @param {import('./drag.js').Point} start @returns {import('./drag.js').Gesture} */
function selecting(start) {
    const anchor = timelineSurface().timeAt(start.x), first = bandAt(start.y)?.row;
    let last = first;
    return {
        move({ x, y }) {
            const ts = timelineSurface().timeAt(x);
            last = bandAt(Math.max(y, RULER))?.row ?? last;
            isSelectingRange = true;
            state.range = { from: Math.floor(Math.min(anchor, ts)), to: Math.floor(Math.max(anchor, ts)) + 1,
                            rows: first && last ? rowsBetween(first, last).map(row => row.key) : [] };
            changed();
        },
        drop() {
            const { range, tab } = state;
            isSelectingRange = false;
            select('');
            Object.assign(state, { range, tab: tab === 'flame' ? tab : 'statistics' });
        },
        click() {
            const { mark, sample } = targetAt(start.x, start.y), target = mark ?? sample;
            select(target ? idOf(target) : '');
        },
    };
}

onDrag(canvas, (start, event) => event.shiftKey || event.button === 1 || event.pointerType === 'touch'
    ? { ...selecting(start), ...panning(start), drop: undefined } : selecting(start));

canvas.addEventListener('dblclick', ({ offsetX, offsetY }) => {
    const { mark } = targetAt(offsetX, offsetY);
    if (!mark)
        return;
    const end = Math.min(mark.end, state.session.to), margin = (end - mark.start) / 3 || (state.view.to - state.view.from) / 20;
    setView(mark.start - margin, end + margin);
});

/** @param {number} factor */
function zoomAtPointer(factor) {
    zoom(factor, state.view.from + (state.view.to - state.view.from) * pointerShare);
}

scroller.addEventListener('wheel', event => {
    const unit = event.deltaMode ? WHEEL_LINE_PX : 1, isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    tooltip.hidden = true;
    if (event.ctrlKey || event.metaKey)
        zoomAtPointer(Math.exp(event.deltaY * unit * ZOOM_PER_WHEEL_PX));
    else if (isSideways || event.shiftKey)
        pan((isSideways ? event.deltaX : event.deltaY) * unit / canvas.clientWidth);
    else
        return;
    event.preventDefault();
}, { passive: false });

/** By the key's place, so that they are side by side in any layout. @type {Record<string, (seconds: number) => void>} */
const MOTIONS = {
    KeyW: seconds => zoomAtPointer(Math.exp(-ZOOM_PER_SECOND * seconds)),
    KeyS: seconds => zoomAtPointer(Math.exp(ZOOM_PER_SECOND * seconds)),
    KeyA: seconds => pan(-PAN_PER_SECOND * seconds),
    KeyD: seconds => pan(PAN_PER_SECOND * seconds),
};
/** @type {Set<string>} */
const held = new Set();

/** @param {string} code */
function hold(code) {
    let before = performance.now();
    const step = () => {
        if (!held.has(code))
            return;
        const now = performance.now();
        MOTIONS[code](Math.min((now - before) / 1000, LONGEST_STEP_S));
        before = now;
        requestAnimationFrame(step);
    };
    held.add(code);
    tooltip.hidden = true;
    MOTIONS[code](LONGEST_STEP_S / 2);
    requestAnimationFrame(step);
}

/** @param {boolean} isOutgoing */
function followFlow(isOutgoing) {
    const other = state.event?.flows.find(flow => flow.isOutgoing === isOutgoing && flow.other)?.other;
    if (other)
        goTo(other);
}

/** Each stands for a button or a gesture. @type {Record<string, (event: KeyboardEvent) => void>} */
const COMMANDS = {
    f: zoomToSelection,
    0: () => follow('all'),
    l: () => byId('follow').click(),
    '/': () => /** @type {HTMLInputElement} */ (byId('search')).select(),
    '?': () => byId('show-help').click(),
    '[': () => followFlow(false),
    ']': () => followFlow(true),
    enter: event => searchOn(event.shiftKey),
    escape: () => select(''),
};

addEventListener('keydown', event => {
    const { target, code } = event, key = event.key.toLowerCase();
    if (target instanceof HTMLInputElement) {
        if (key === 'escape') {
            event.preventDefault();
            scroller.focus();
        }
    } else if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog[open]')) {
        held.clear();
    } else if (code in MOTIONS) {
        if (!held.has(code))
            hold(code);
    } else if (Object.hasOwn(COMMANDS, key) && !(key === 'enter' && target instanceof HTMLButtonElement)) {
        event.preventDefault();
        COMMANDS[key](event);
    }
});
addEventListener('keyup', event => held.delete(event.code));
addEventListener('blur', () => held.clear());
