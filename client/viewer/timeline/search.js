/** The search box, and going to an instance from a histogram. */
import { failureText, latestOnly, runJob } from '../core/api.js';
import { byId } from '../core/dom.js';
import { changed, state } from '../core/state.js';
import { filteredMembers } from './layout.js';
import { groups, tracksOf } from './rows.js';
import { goTo } from './selection.js';

const box = /** @type {HTMLInputElement} */ (byId('search')), status = byId('search-status');
const nextSignal = latestOnly();
/** The selected event may still be on its way from the server. @type {EventRef | null} */
let lastFound = null;

/** Goes on from `after`, and round the end of the session.
 * @param {import('../core/api.js').Query} query @param {{ ts: number, id: string }} after @param {boolean} keepsPanel */
async function find(query, after, keepsPanel) {
    const signal = nextSignal();
    /** @param {import('../core/api.js').Query} from */
    const look = async from => /** @type {EventRef | null} */ (await runJob(
        'find', { ...query, ...from }, signal, done => status.textContent = `Searching, ${Math.floor(100 * done)}%`));
    try {
        const next = await look({ ts: after.ts, id: after.id }), match = next ?? await look({});
        status.textContent = next || (match && keepsPanel) ? '' : !match ? `No match${state.filter && !keepsPanel ? ' in these tracks' : ''}`
            : match.id === after.id ? 'The only match' : `From the ${query.backward ? 'end' : 'start'} again`;
        lastFound = match;
        if (match)
            goTo(match, keepsPanel);
    } catch (error) {
        status.textContent = failureText(error);
    }
}

/** @param {number} otherwise */
function startingPlace(otherwise) {
    return [lastFound, state.event].find(match => match?.id === state.selected) ?? { ts: Math.round(otherwise), id: '0' };
}

/** @param {boolean} backward */
export function searchOn(backward) {
    const tracks = state.filter ? [0, ...groups.flatMap(filteredMembers).flatMap(tracksOf)] : undefined;
    if (state.search)
        find({ text: state.search, backward, tracks }, startingPlace(backward ? state.view.to : state.view.from), false);
}

/** Each click goes to the next. An aggregate has none to go to.
 * @param {import('../core/api.js').Query} scope @returns {import('../panel/statistics.js').OnBin | undefined} */
export function instanceFinder(scope) {
    return state.session.isAggregate ? undefined : ({ name }, [shortest, longest]) =>
        find({ ...scope, name, shortest, longest }, startingPlace(state.view.from), true);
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
