/** The strip that shows how many events the whole session has when, and which part of it is in view. */
import { byId } from '../core/dom.js';
import { onDrag } from '../core/drag.js';
import { limits, setView, state } from '../core/state.js';
import { Surface, colors } from './canvas.js';
import { ticksOf } from './timeline.js';

const HANDLE_PX = 5, TEXT_PX = 13;

/** What the strip was last drawn from. @type {unknown[]} */
let painted = [];

function overviewSurface() {
    return new Surface(byId('overview'), limits());
}

export function paintOverview() {
    const surface = overviewSurface(), { width, height } = surface, { from, to, density } = state.session;
    const sources = [state.session, state.view, width, colors.page, devicePixelRatio];
    if (sources.every((source, i) => source === painted[i]))
        return;
    painted = sources;
    const most = Math.max(...density), part = (to - from) / density.length;
    surface.clear();
    surface.faintly(0.55, () => density.forEach((events, i) => {
        const x = Math.round(surface.x(from + i * part)), bar = events && Math.max(2, (height - TEXT_PX - 2) * events / most);
        surface.box(colors.accent, x, height - bar, Math.round(surface.x(from + (i + 1) * part)) - x, bar);
    }));
    const left = Math.floor(surface.x(state.view.from)), right = Math.ceil(surface.x(state.view.to));
    surface.faintly(0.7, () => {
        surface.box(colors.band, 0, 0, left, height);
        surface.box(colors.band, right, 0, width - right, height);
    });
    for (const { ts, text } of ticksOf(surface).filter(tick => tick.ts >= surface.span.from)) {
        surface.box(colors.line, Math.floor(surface.x(ts)), 0, 1, TEXT_PX);
        surface.text(colors.quiet, text, surface.x(ts) + 4, TEXT_PX / 2 + 1);
    }
    for (const x of [left, right - 1]) {
        surface.box(colors.text, x, 0, 1, height);
        surface.box(colors.text, x - 2, height / 2 - 7, 5, 14);
    }
}

onDrag(byId('overview'), start => {
    const surface = overviewSurface(), { from, to } = state.view, grabbed = surface.timeAt(start.x);
    const left = surface.x(from), right = surface.x(to), isNarrow = right - left < 3 * HANDLE_PX;
    const isOnEdge = Math.min(Math.abs(start.x - left), Math.abs(start.x - right)) <= HANDLE_PX;
    const moves = isOnEdge ? isNarrow : state.follows !== 'all' && start.x > left && start.x < right;
    const fixed = !isOnEdge ? grabbed : start.x < (left + right) / 2 ? to : from;
    return {
        move({ x }) {
            const ts = surface.timeAt(x);
            if (moves)
                setView(from + ts - grabbed, to + ts - grabbed);
            else
                setView(Math.min(fixed, ts), Math.max(fixed, ts));
        },
        click: () => setView(grabbed - (to - from) / 2, grabbed + (to - from) / 2),
    };
});
