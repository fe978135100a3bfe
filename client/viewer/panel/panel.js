/** The panel under the timeline: its tabs, and what each is about. */
import { byId, choices, make, patch, refill, remark, setText } from '../core/dom.js';
import { onDrag } from '../core/drag.js';
import { countOf, durationText } from '../core/format.js';
import { changed, isLive, state } from '../core/state.js';
import { isSelectingRange } from '../timeline/input.js';
import { rowsByTrack, tracksOf } from '../timeline/rows.js';
import { instanceFinder } from '../timeline/search.js';
import { scopeQuery } from '../timeline/selection.js';
import { METRICS, comparisonTable, withWarnings } from './comparison.js';
import { criticalPathTable, eventDetails } from './details.js';
import { differentialFlameGraph, flameGraph } from './flame.js';
import { functionTable, topFunctions } from './functions.js';
import { jobView, refreshJobs, withJobs } from './jobs.js';
import { messageMatrix } from './messages.js';
import { reportTables } from './report_tables.js';
import { sqlView } from './sql.js';
import { histogram, statisticsTable } from './statistics.js';

/** Beyond this, reading the whole session for a histogram takes long enough to be left to the user. */
const EAGER_EVENTS = 50e6;

const content = byId('content');
/** What the content was made from. @type {unknown[]} */
let shown = [];
let details = { id: '', element: make('div') };
/** @type {Record<string, ViewMemory>} */
const memories = {};
/** What each row of buttons is set to. @type {Record<string, string>} */
const settings = {};

/** A view's order, chosen row and search, which outlast its content. @param {string} view */
function memoryOf(view) {
    return memories[view] ??= {};
}

/** @param {string} name @param {string[]} titles @returns {[string, HTMLElement]} its value, and its buttons */
function setting(name, titles) {
    const value = titles.includes(settings[name]) ? settings[name] : titles[0];
    return [value, choices(titles, value, title => {
        settings[name] = title;
        changed();
    })];
}

/** The selected slice, as a stretch of the thread that stores it. */
function sliceScope() {
    const { event, range } = state, row = event?.type === 'slice' && !range && rowsByTrack.get(Number(BigInt(event.id) >> 40n));
    return event && row ? { from: event.ts, to: event.ts + event.dur, tracks: tracksOf(row) } : null;
}

/** The jobs' elements come after the details, which are kept and brought up to date while one event stays selected: an
 * open slice changes twice a second, while one may be selecting its text. */
function selectionView() {
    const { event, session } = state, scope = sliceScope();
    if (!event)
        return [remark('Click an event to see its details, or drag over a range to see its statistics.')];
    if (details.id === event.id)
        patch(details.element, eventDetails(event));
    else
        details = { id: event.id, element: eventDetails(event) };
    if (event.type !== 'slice')
        return [details.element];
    const { id, name, kind } = event;
    /** @param {Profile<Statistic>} profile */
    const durations = ({ rows }) => rows.filter(row => row.name === name).map(row => histogram(row, instanceFinder({})))[0];
    const waitsFor = session.events > EAGER_EVENTS ? 'Show the durations of this name' : undefined;
    return [details.element, state.showsPath && jobView('path', { id }, criticalPathTable),
            session.hasSamples && scope && jobView('profile', { ...scope, measure: 'cpu' }, topFunctions, { hidesWarnings: true }),
            jobView('profile', { name, kind: kind ?? undefined }, durations, { waitsFor, hidesWarnings: true })];
}

/** @param {string} [by] without it, the tables of --parallel */
function reportView(by) {
    return jobView('report', { ...scopeQuery(), by }, (/** @type {ReportTables} */ report) => reportTables(report, i => memoryOf(`report ${by} ${i}`)));
}

function statisticsView() {
    const { isAggregate } = state.session;
    const [by, buttons] = setting('by', ['name', ...state.ranks.size ? ['rank', 'rank,name'] : [], ...isAggregate ? [] : ['thread', 'thread,name']]);
    return [make('div', { className: 'toolbar first' }, 'By', buttons), by !== 'name' ? reportView(by)
        : jobView('profile', scopeQuery(), (/** @type {Profile<Statistic>} */ profile) => statisticsTable(profile, memoryOf('statistics'), instanceFinder(scopeQuery())))];
}

/** @param {boolean} blocked */
function samplesView(blocked) {
    const query = { ...sliceScope() ?? scopeQuery(), measure: blocked ? 'blocked' : 'cpu' }, [view, buttons] = setting('samples', ['Flame graph', 'Functions']);
    const memory = memoryOf(`${blocked} ${view}`);
    return [make('div', { className: 'toolbar first' }, buttons), view === 'Functions'
        ? jobView('profile', query, (/** @type {Profile<SampledFunction>} */ profile) => functionTable(profile, memory))
        : jobView('profile', { ...query, tree: true }, (/** @type {Profile<CallPath>} */ profile) => flameGraph(profile, memory, blocked ? 'wait' : 'sample'))];
}

function comparisonView() {
    const { hasSlices, hasSamples } = state.session;
    const [source, sources] = setting('source', [...hasSlices || !hasSamples ? ['Slices'] : [], ...hasSamples ? ['CPU'] : []]);
    const [view, views] = setting('comparison', ['Table', 'Flame graph']), measure = source.toLowerCase();
    const [metric, metrics] = setting(`metric ${source}`, measure === 'cpu' ? ['self', 'total'] : METRICS), memory = memoryOf(`comparison ${view}`);
    return [make('div', { className: 'toolbar first' }, views, hasSlices && hasSamples && sources, view === 'Table' && metrics), view === 'Table'
        ? jobView('diff', { metric, measure }, (/** @type {Comparison} */ diff) => withWarnings(diff, comparisonTable(diff, metric, memory)))
        : jobView('diff', { tree: true, measure }, (/** @type {Comparison} */ diff) => withWarnings(diff, differentialFlameGraph(diff.before, diff.after, memory)))];
}

function rangeText() {
    const { range } = state, rows = range?.rows.length;
    if (!range)
        return isLive() ? 'The session so far' : state.session.evicted ? 'All that the ring holds' : 'The whole session';
    const [from, to] = [range.from, range.to].map(ts => BigInt(state.session.origin) + BigInt(ts));
    return `${durationText(range.to - range.from)} of ${rows ? countOf(rows, 'track') : 'all tracks'}: --from @${from} --to @${to}`;
}

function sampledText() {
    return sliceScope() ? `During ${state.event?.name}, on its thread` : rangeText();
}

/**
 * `source` is what the content depends on, beside the settings.
 * @type {Record<string, { title: string, view: () => import('../core/dom.js').Child[], source?: () => unknown, scope?: () => string,
 *                         isOffered?: (session: Session) => boolean }>}
 */
const TABS = {
    event: { title: 'Selection', view: selectionView, source: () => state.event },
    statistics: {
        title: 'Statistics', source: () => state.range, scope: rangeText, isOffered: session => session.hasSlices || !session.hasSamples,
        view: statisticsView,
    },
    flame: {
        title: 'Flame graph', source: () => state.range, scope: rangeText, isOffered: session => session.hasSlices || !session.hasSamples,
        view: () => [jobView('profile', { ...scopeQuery(), tree: true }, (/** @type {Profile<CallPath>} */ profile) => flameGraph(profile, memoryOf('flame')))],
    },
    cpu: { title: 'CPU', view: () => samplesView(false), source: () => state.range ?? state.event, scope: sampledText, isOffered: session => session.hasSamples },
    blocked: { title: 'Blocked', view: () => samplesView(true), source: () => state.range ?? state.event, scope: sampledText, isOffered: session => session.hasBlocked },
    parallel: { title: 'Parallel', view: () => [reportView()], source: () => state.range, scope: rangeText, isOffered: session => session.hasWaits },
    messages: {
        title: 'Messages', source: () => state.range, scope: rangeText, isOffered: session => session.hasMessages,
        view: () => [jobView('messages', scopeQuery(), (/** @type {{ pairs: MessagePair[] }} */ traffic) => messageMatrix(traffic, memoryOf('messages')))],
    },
    comparison: {
        title: 'Comparison', view: comparisonView, isOffered: session => session.baseline !== null,
        scope: () => `A is ${state.session.baseline}, and B, on the timeline, is ${state.session.name}`,
    },
    sql: { title: 'SQL', view: () => [sqlView()] },
};

/** @param {string} tab */
function openTab(tab) {
    state.tab = tab;
    changed();
}

const buttons = Object.entries(TABS).map(([name, { title }]) => {
    const button = make('button', { role: 'tab', onclick: () => openTab(name) }, title);
    button.dataset.tab = name;
    return byId('tabs').appendChild(button);
});

export function showPanel() {
    const { session } = state, tab = Object.hasOwn(TABS, state.tab) && session.state ? TABS[state.tab] : null;
    if (isSelectingRange)
        return;
    Object.values(TABS).forEach((each, i) => {
        buttons[i].hidden = Boolean(each.isOffered) && !each.isOffered?.(session);
        buttons[i].ariaSelected = String(each === tab);
    });
    content.hidden = byId('close-panel').hidden = !tab;
    setText(byId('scope'), tab?.scope?.() ?? '');
    refreshJobs();
    const isOfEvent = tab === TABS.event, sources = [tab, tab?.source?.(), JSON.stringify(settings), state.ranks.size > 0,
                                                    isOfEvent && state.showsPath, isOfEvent && state.filter];
    if (sources.every((source, i) => source === shown[i]))
        return;
    shown = sources;
    content.className = isOfEvent ? 'details' : '';
    refill(content, () => withJobs(() => tab?.view() ?? []));
}

byId('close-panel').onclick = () => openTab('');
onDrag(byId('grip'), start => {
    const height = content.clientHeight;
    openTab(state.tab || 'event');
    return { move: ({ y }) => content.style.height = `${Math.max(60, height + start.y - y)}px` };
});
