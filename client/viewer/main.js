/** Loads the session, keeps it up to date, and shows the state whenever it changes. */
import { ask } from './api.js';
import { readTheme } from './canvas.js';
import { applyTheme } from './colors.js';
import { byId } from './dom.js';
import { countOf, durationText, lostText } from './format.js';
import { showLabels } from './labels.js';
import { paintOverview } from './overview.js';
import { showPanel } from './panel.js';
import { refreshPictures } from './pictures.js';
import { buildRows, layOut, processCount, restoreScroll } from './rows.js';
import { loadSelected } from './selection.js';
import { changed, follow, hasChanges, loadFromUrl, onChange, reportFailure, state } from './state.js';
import { paintTimeline, timelineSurface } from './timeline.js';

const POLL_MS = 500;

const filter = /** @type {HTMLInputElement} */ (byId('filter'));
const search = /** @type {HTMLInputElement} */ (byId('search'));
const prefersDark = matchMedia('(prefers-color-scheme: dark)');
let shownTheme = '';

/** Hides the element if there is no text. @param {string} id @param {string} text */
function say(id, text) {
    const element = byId(id);
    element.hidden = !text;
    if (element.textContent !== text)
        element.textContent = text;
}

function showHeader() {
    const { session } = state, isLive = session.state === 'recording';
    const facts = [countOf(session.events, 'event'), durationText(session.to - session.from),
                   countOf(processCount(), 'process', 'processes'),
                   session.folded && `${countOf(session.folded, 'event')} folded`,
                   !isLive && session.state !== 'complete' && session.state];
    document.title = `${session.name} – Seatrace`;
    say('name', session.name);
    say('facts', facts.filter(Boolean).join(' · '));
    say('lost', lostText(session));
    say('preparing', session.prepared < 1 && !isLive ? `Summarising, ${Math.floor(100 * session.prepared)}%` : '');
    say('problem', state.failure || (session.problem ?? ''));
    byId('follow').hidden = byId('empty-yet').hidden = !isLive;
    byId('follow').setAttribute('aria-pressed', String(state.follows !== null));
    byId('empty').hidden = !session.state || session.density.some(Boolean) || session.lost > 0;
    byId('empty-unloaded').hidden = session.processes.length > 0;
    byId('empty-silent').hidden = !session.processes.length || session.folded > 0;
    byId('empty-folded').hidden = !session.folded;
    for (const [input, value] of /** @type {const} */ ([[filter, state.filter], [search, state.search]]))
        if (input.value !== value)
            input.value = value;
}

function show() {
    const theme = `${state.theme} ${prefersDark.matches}`;
    if (theme !== shownTheme) {
        applyTheme(state.theme);
        readTheme();
        shownTheme = theme;
    }
    showHeader();
    showPanel();
    const surface = timelineSurface(), isWhole = refreshPictures(surface.width);
    paintTimeline(surface);
    paintOverview();
    showLabels();
    byId('scroller').setAttribute('aria-busy', String(!isWhole || !state.session.state || hasChanges()));
}

function restore() {
    loadFromUrl();
    layOut();
    restoreScroll();
    loadSelected();
}

async function loadSession() {
    const before = state.session, wasLive = before.state === 'recording';
    try {
        state.session = /** @type {Session} */ (await ask('session'));
    } catch (error) {
        reportFailure(error);
        setTimeout(loadSession, 4 * POLL_MS);
        return;
    }
    buildRows();
    if (!before.state)
        restore();
    follow(state.follows);
    if (wasLive) {
        state.edition++;
        state.failure = '';
        if (state.event?.incomplete && state.event.incomplete !== 'begin')
            loadSelected();
    }
    if (state.session.state === 'recording' || state.session.prepared < 1)
        setTimeout(loadSession, POLL_MS);
}

filter.addEventListener('input', () => {
    state.filter = filter.value;
    layOut();
});
byId('fit').onclick = () => follow('all');
byId('follow').onclick = () => follow(state.follows ? null : 'end');
byId('show-help').onclick = () => /** @type {HTMLDialogElement} */ (byId('help')).showModal();
byId('theme').onclick = () => {
    state.theme = document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark';
    changed();
};
prefersDark.addEventListener('change', changed);
addEventListener('hashchange', restore);

onChange(show);
loadSession();
