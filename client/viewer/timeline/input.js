/** The mouse and the keyboard on the timeline, as in Perfetto. */
import { byId } from '../core/dom.js';
import { onDrag } from '../core/drag.js';
import { changed, follow, isLive, pan, setView, state, zoom } from '../core/state.js';
import { RULER, keepInView, rowAt, rowsBetween, screenY } from './layout.js';
import { Shape, idOf } from './pictures.js';
import { rowsByKey } from './rows.js';
import { searchOn } from './search.js';
import { goTo, select, selectRange, zoomTo, zoomToSelection } from './selection.js';
import { timelineSurface } from './timeline.js';
import { targetAt } from './tooltip.js';

const ZOOM_PER_WHEEL_PX = 0.004, WHEEL_LINE_PX = 20, ZOOM_PER_SECOND = 4, PAN_PER_SECOND = 1.2, LONGEST_STEP_S = 0.1;
const RANGE_TABS = ['statistics', 'flame', 'cpu', 'blocked', 'messages'];

const canvas = byId('timeline'), scroller = byId('scroller');
/** Where the keys zoom, as a share of the width. */
let pointerShare = 0.5;
/** A range is analysed only once it has been let go. */
export let isSelectingRange = false;

/** What the last click hit. The panel that it opens may take the second click of a pair. @type {Mark | undefined} */
let clicked;
let isSecondClick = false;

canvas.addEventListener('pointermove', event => pointerShare = event.offsetX / canvas.clientWidth);

/** A sampled frame is no event, so it is selected as a stretch of its thread. @param {import('../core/drag.js').Point} point */
function clickAt({ x, y }) {
    const { row, mark, counter } = targetAt(x, y), target = mark ?? counter, inset = row ? y - screenY(row) : 0;
    clicked = mark;
    if (row && mark?.shape === Shape.FRAME)
        selectRange({ from: mark.start, to: mark.end, rows: [row.key] }, 'cpu');
    else
        select(target ? idOf(target) : '');
    if (row && target)
        keepInView(() => ({ row: rowsByKey.get(row.key) ?? row, inset }));
}

/** @param {import('../core/drag.js').Point} start @returns {import('../core/drag.js').Gesture} */
function panning(start) {
    const { from, to } = state.view, { pixelsPerNs } = timelineSurface(), top = scroller.scrollTop;
    return {
        move({ x, y }) {
            setView(from + (start.x - x) / pixelsPerNs, to + (start.x - x) / pixelsPerNs);
            scroller.scrollTop = top + start.y - y;
        },
    };
}

/** @param {import('../core/drag.js').Point} start @returns {import('../core/drag.js').Gesture} */
function selecting(start) {
    const anchor = timelineSurface().timeAt(start.x), first = rowAt(start.y)?.row;
    let last = first;
    return {
        move({ x, y }) {
            const ts = timelineSurface().timeAt(x);
            last = rowAt(Math.max(y, RULER))?.row ?? last;
            isSelectingRange = true;
            state.range = { from: Math.floor(Math.min(anchor, ts)), to: Math.floor(Math.max(anchor, ts)) + 1,
                            rows: first && last ? rowsBetween(first, last).map(row => row.key) : [] };
            changed();
        },
        drop() {
            isSelectingRange = false;
            if (state.range)
                selectRange(state.range, RANGE_TABS.includes(state.tab) ? state.tab : state.session.hasSlices || !state.session.hasSamples ? 'statistics' : 'cpu');
        },
        click: () => isSecondClick || clickAt(start),
    };
}

onDrag(canvas, (start, event) => event.shiftKey || event.button === 1 || event.pointerType === 'touch'
    ? { ...selecting(start), ...panning(start), drop: undefined } : selecting(start));

addEventListener('mousedown', event => {
    isSecondClick = event.detail === 2 && clicked !== undefined;
    if (clicked && isSecondClick) {
        event.preventDefault();
        zoomTo({ from: clicked.start, to: Math.min(clicked.end, state.session.to) });
    }
    clicked = undefined;
}, { capture: true });
addEventListener('click', event => isSecondClick && event.detail === 2 && event.stopPropagation(), { capture: true });

/** @param {number} factor */
function zoomAtPointer(factor) {
    zoom(factor, state.view.from + (state.view.to - state.view.from) * pointerShare);
}

scroller.addEventListener('wheel', event => {
    const unit = event.deltaMode ? WHEEL_LINE_PX : 1, isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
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
    l: () => isLive() && byId('follow').click(),
    p: () => {
        state.showsPath = !state.showsPath;
        changed();
    },
    '/': () => /** @type {HTMLInputElement} */ (byId('search')).select(),
    '?': () => byId('show-help').click(),
    '[': () => followFlow(false),
    ']': () => followFlow(true),
    enter: event => searchOn(event.shiftKey),
    escape: () => select(''),
};

addEventListener('keydown', event => {
    const { target, code } = event, key = event.key.toLowerCase();
    if (target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement) {
        if (key === 'escape') {
            event.preventDefault();
            scroller.focus();
        }
    } else if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog[open]')) {
        held.clear();
    } else if (code in MOTIONS) {
        if (!held.has(code))
            hold(code);
    } else if (Object.hasOwn(COMMANDS, key) && !event.defaultPrevented && !(key === 'enter' && target instanceof HTMLButtonElement)) {
        event.preventDefault();
        COMMANDS[key](event);
    }
});
addEventListener('keyup', event => held.delete(event.code));
addEventListener('blur', () => held.clear());
