/** The panel under the timeline: the selected event, and the statistics and flame graph of a range or of all. */
import { failureText, latestOnly, runJob } from './api.js';
import { eventDetails } from './details.js';
import { byId, make, quiet } from './dom.js';
import { onDrag } from './drag.js';
import { flameGraph } from './flame.js';
import { countOf, durationText } from './format.js';
import { isSelectingRange } from './input.js';
import { instanceFinder } from './search.js';
import { scopeQuery } from './selection.js';
import { changed, state } from './state.js';
import { histogram, statisticsTable } from './statistics.js';

/** Beyond this, reading the whole session for a histogram takes long enough to be left to the user. */
const EAGER_EVENTS = 50e6;

const content = byId('content'), tabs = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll('[data-tab]'));
const nextSignal = latestOnly();
/** What the content was made from. @type {unknown[]} */
let shown = [];
/** The last analysis, which stays while one steps through the events of a name. */
let analysis = { key: '', element: make('div') };

/**
 * @template Each
 * @param {import('./api.js').Query} query @param {(profile: Profile<Each>) => Node} render
 */
function analyse(query, render, isEager = true) {
    const key = JSON.stringify(query);
    if (key === analysis.key)
        return analysis.element;
    const signal = nextSignal(), element = make('div');
    const start = () => {
        const bar = make('progress');
        element.replaceChildren(bar);
        runJob('profile', query, signal, done => bar.value = done).then(
            profile => element.replaceChildren(render(/** @type {Profile<Each>} */ (profile))),
            error => element.replaceChildren(make('p', { className: 'bad' }, failureText(error))));
    };
    if (isEager)
        start();
    else
        element.append(make('button', { onclick: start }, 'Show the durations of this name'));
    analysis = { key, element };
    return element;
}

function stopAnalysis() {
    nextSignal();
    analysis = { key: '', element: make('div') };
    return analysis.element;
}

/** @param {TraceEvent} event */
function durationsOf({ type, name, domain, kind }) {
    if (type !== 'slice')
        return stopAnalysis();
    /** @param {Profile<Statistic>} profile */
    const render = ({ rows }) => {
        const statistic = rows.find(row => row.name === name && row.domain === domain);
        return statistic ? histogram(statistic, instanceFinder({})) : make('div');
    };
    return analyse({ name, domain: domain ?? undefined, kind: kind ?? undefined }, render, state.session.events <= EAGER_EVENTS);
}

function makeContent() {
    const { tab, event } = state, scope = scopeQuery();
    if (tab === 'statistics')
        return analyse(scope, (/** @type {Profile<Statistic>} */ profile) => statisticsTable(profile, instanceFinder(scope)));
    if (tab === 'flame')
        return analyse({ ...scope, tree: true }, flameGraph);
    if (tab && event)
        return eventDetails(event, durationsOf(event));
    stopAnalysis();
    return make('p', {}, quiet('Click an event to see its details, or drag over a range to see its statistics.'));
}

function scopeText() {
    const { range, tab } = state;
    if (tab !== 'statistics' && tab !== 'flame')
        return '';
    const rows = range?.rows.length;
    return range ? `${durationText(range.to - range.from)} of ${rows ? countOf(rows, 'track') : 'all tracks'}` : 'The whole session';
}

export function showPanel() {
    const { tab, event, range } = state, sources = [tab, tab === 'event' ? event : range];
    if (isSelectingRange || sources.every((source, i) => source === shown[i]))
        return;
    shown = sources;
    tabs.forEach(button => button.setAttribute('aria-selected', String(button.dataset.tab === tab)));
    content.hidden = byId('close-panel').hidden = !tab;
    byId('scope').textContent = scopeText();
    content.replaceChildren(makeContent());
}

/** @param {string} tab */
function openTab(tab) {
    state.tab = tab;
    changed();
}

tabs.forEach(button => button.onclick = () => openTab(button.dataset.tab ?? ''));
byId('close-panel').onclick = () => openTab('');
onDrag(byId('grip'), start => {
    const height = content.clientHeight;
    openTab(state.tab || 'event');
    return { move: ({ y }) => content.style.height = `${Math.max(60, height + start.y - y)}px` };
});
