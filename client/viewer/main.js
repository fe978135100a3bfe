/** Loads the session, keeps it up to date, and shows the state whenever it changes. */
import { ask, runJob, stayWith } from './core/api.js';
import { applyTheme } from './core/colors.js';
import { byId } from './core/dom.js';
import { changed, follow, hasChanges, loadFromUrl, onChange, reportFailure, state } from './core/state.js';
import { showHeader } from './header.js';
import { showPanel } from './panel/panel.js';
import { refreshMessages } from './timeline/arrows.js';
import { readTheme } from './timeline/canvas.js';
import { showLabels } from './timeline/labels.js';
import { keepInView, layOut } from './timeline/layout.js';
import { paintOverview } from './timeline/overview.js';
import { refreshPictures } from './timeline/pictures.js';
import { buildRows } from './timeline/rows.js';
import { loadSelected } from './timeline/selection.js';
import { paintTimeline, timelineSurface } from './timeline/timeline.js';
import { showTooltip } from './timeline/tooltip.js';

const POLL_MS = 500;

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
let shownTheme = '', isAskingRanks = false, hasFailedPoll = false;

function show() {
    const theme = `${state.theme} ${prefersDark.matches}`;
    if (theme !== shownTheme) {
        applyTheme(state.theme);
        readTheme();
        shownTheme = theme;
    }
    showHeader();
    showPanel();
    const surface = timelineSurface(), areWhole = [refreshPictures(surface.width), refreshMessages(), !isAskingRanks];
    paintTimeline(surface);
    paintOverview();
    showLabels();
    showTooltip();
    byId('scroller').ariaBusy = String(areWhole.includes(false) || !state.session.state || hasChanges());
}

function restore() {
    keepInView(null);
    loadFromUrl();
    layOut();
    loadSelected();
}

/** A process may give its rank in an event, which takes a search to find. */
async function loadRanks() {
    isAskingRanks = true;
    state.ranks = new Map(/** @type {[number, number][]} */ (await runJob('ranks', {}).catch(reportFailure)));
    isAskingRanks = false;
    buildRows();
    layOut();
}

async function loadSession() {
    const before = state.session, session = state.session = /** @type {Session} */ (await ask('session'));
    stayWith(session.generation);
    buildRows();
    layOut();
    if (!before.state) {
        const isFresh = !location.hash;
        restore();
        if (isFresh && session.baseline !== null)
            state.tab = 'comparison';
    }
    follow(state.follows);
    if (before.state === 'recording') {
        state.version++;
        if (state.event?.incomplete && state.event.incomplete !== 'begin')
            loadSelected();
    }
    const hasChanged = session.processes.length !== before.processes.length || session.state !== before.state || session.hasMessages !== before.hasMessages;
    if (hasChanged && !isAskingRanks)
        loadRanks();
}

/** A finished session may still be removed or replaced, and its server may end. */
async function poll() {
    const { session } = state, isSettled = session.state !== 'recording' && session.prepared >= 1;
    try {
        await (isSettled ? ask('status') : loadSession());
        if (hasFailedPoll) {
            Object.assign(state, { failure: '', gone: '' });
            changed();
        }
        hasFailedPoll = false;
    } catch (error) {
        hasFailedPoll = true;
        reportFailure(error);
    }
    setTimeout(poll, isSettled || hasFailedPoll ? 2 * POLL_MS : POLL_MS);
}

prefersDark.addEventListener('change', changed);
addEventListener('hashchange', ({ newURL }) => {
    history.replaceState(null, '', newURL); // the old state may have been saved over it meanwhile
    restore();
});

onChange(show);
poll();
