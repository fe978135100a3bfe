/** The search box, and going to an instance from a histogram. */
import { failureText, latestOnly, runJob } from './api.js';
import { byId } from './dom.js';
import { goTo } from './selection.js';
import { changed, state } from './state.js';

const box = /** @type {HTMLInputElement} */ (byId('search')), status = byId('search-status');
const nextSignal = latestOnly();
/** The selected event may still be on its way from the server. @type {Place | null} */
let lastFound = null;

/** Goes on from `after`, and round the end of the session.
 * @param {import('./api.js').Query} query @param {{ ts: number, id: string }} after @param {boolean} keepsPanel */
async function find(query, after, keepsPanel) {
    const signal = nextSignal();
    /** @param {import('./api.js').Query} from */
    const look = async from => /** @type {Place | null} */ (await runJob(
        'find', { ...query, ...from }, signal, done => status.textContent = `Searching, ${Math.floor(100 * done)}%`));
    try {
        const next = await look({ ts: after.ts, id: after.id }), place = next ?? await look({});
        status.textContent = next || (place && keepsPanel) ? '' : !place ? 'No match'
            : place.id === after.id ? 'The only match' : `From the ${query.backward ? 'end' : 'start'} again`;
        lastFound = place;
        if (place)
            goTo(place, keepsPanel);
    } catch (error) {
        status.textContent = failureText(error);
    }
}

/** @param {number} otherwise */
function startingPlace(otherwise) {
    return [lastFound, state.event].find(place => place?.id === state.selected) ?? { ts: Math.round(otherwise), id: '0' };
}

/** @param {boolean} backward */
export function searchOn(backward) {
    if (state.search)
        find({ text: state.search, backward }, startingPlace(backward ? state.view.to : state.view.from), false);
}

/** Each click goes to the next. @param {import('./api.js').Query} scope @returns {import('./statistics.js').OnBin} */
export function instanceFinder(scope) {
    return ({ name, domain }, [shortest, longest]) =>
        find({ ...scope, name, domain: domain ?? '', shortest, longest }, startingPlace(state.view.from), true);
}

box.addEventListener('input', () => {
    nextSignal();
    state.search = box.value;
    status.textContent = '';
    changed();
});
box.addEventListener('keydown', event => event.key === 'Enter' && searchOn(event.shiftKey));
byId('next').onclick = () => searchOn(false);
byId('previous').onclick = () => searchOn(true);
