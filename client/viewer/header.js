/** What the page says of the session as a whole: the header, what has happened to it, and why it is empty. */
import { byId, setText } from './core/dom.js';
import { countOf, durationText, lostText, removedTexts, sentence } from './core/format.js';
import { changed, follow, isLive, state } from './core/state.js';
import { hasTooManyMessages } from './timeline/arrows.js';
import { layOut } from './timeline/layout.js';
import { processCount } from './timeline/rows.js';

const filter = /** @type {HTMLInputElement} */ (byId('filter'));
const search = /** @type {HTMLInputElement} */ (byId('search'));
let wasLive = false;

/** Hides the element if there is no text. @param {string} id @param {string} text */
function say(id, text) {
    byId(id).hidden = !text;
    setText(byId(id), text);
}

/** A session that was stopped before the page opened needs no remark, unless it lacks something. */
function endText() {
    const { state: ending, stopReason, warnings } = state.session;
    const isUnexplained = wasLive && ending === 'complete' && !warnings.some(text => text.includes(stopReason) && stopReason !== 'stopped');
    const end = stopReason === 'stopped' ? 'the session was stopped' : `the session has ended: ${stopReason}`;
    const cause = ending === 'interrupted' && !stopReason ? 'the daemon ended without stopping the session' : isUnexplained ? end : '';
    return [cause, ...warnings].filter(Boolean).map(sentence).join(' ');
}

export function showHeader() {
    const { session, gone } = state, problem = sentence(gone || state.failure || (session.problem ?? ''));
    const facts = [countOf(session.events, 'event'), durationText(session.to - session.from),
                   countOf(processCount(), 'process', 'processes'), ...removedTexts(session)];
    wasLive ||= isLive();
    document.title = `${session.name} – Seatrace`;
    say('name', session.name);
    say('facts', byId('facts').title = facts.join(' · '));
    say('lost', lostText(session));
    say('preparing', session.prepared < 1 && !isLive() && !gone ? `Summarising, ${Math.floor(100 * session.prepared)}%` : '');
    say('notice', gone ? '' : endText());
    say('problem-text', problem);
    byId('problem').hidden = !problem;
    byId('reopen').hidden = !gone.includes('replaced');
    byId('follow').hidden = byId('empty-yet').hidden = !isLive() || Boolean(state.failure);
    byId('follow').ariaPressed = String(state.follows !== null);
    say('arrows', !session.hasMessages ? '' : hasTooManyMessages() && !state.hidesMessages ? 'Messages: zoom in' : 'Messages');
    byId('arrows').ariaPressed = String(!state.hidesMessages);
    byId('empty').hidden = !session.state || session.density.some(Boolean) || session.lost > 0;
    byId('empty-unloaded').hidden = session.processes.length > 0 || session.evicted > 0;
    byId('empty-silent').hidden = !session.processes.length || session.folded > 0 || session.evicted > 0;
    byId('empty-folded').hidden = !session.folded;
    byId('empty-evicted').hidden = !session.evicted;
    for (const [input, value] of /** @type {const} */ ([[filter, state.filter], [search, state.search]]))
        if (input.value !== value)
            input.value = value;
}

filter.addEventListener('input', () => {
    Object.assign(state, { filter: filter.value, top: '', offset: 0 });
    layOut();
});
byId('fit').onclick = () => follow('all');
byId('follow').onclick = () => follow(state.follows ? null : 'end');
byId('reopen').onclick = () => location.assign(location.pathname);
byId('show-help').onclick = () => /** @type {HTMLDialogElement} */ (byId('help')).showModal();
byId('arrows').onclick = () => {
    state.hidesMessages = !state.hidesMessages;
    changed();
};
byId('theme').onclick = () => {
    state.theme = document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark';
    changed();
};
