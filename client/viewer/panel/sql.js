/** The SQL tab. An event's id in a result leads to the event, and a time to that moment. */
import { ask } from '../core/api.js';
import { make, quiet, refill, remark } from '../core/dom.js';
import { countOf } from '../core/format.js';
import { changed, reportFailure, state } from '../core/state.js';
import { goTo, zoomTo } from '../timeline/selection.js';
import { jobView, withJobs } from './jobs.js';

const FIRST_EVENT_ID = 1n << 40n;
const SLICES_EXAMPLE = 'SELECT id, name, ts, dur FROM slice ORDER BY dur DESC LIMIT 20';
const SAMPLES_EXAMPLE = 'SELECT ts, weight, tid, stack_id FROM sample LIMIT 20';

/** @param {string} column @param {SqlCell} cell */
function resultCell(column, cell) {
    if (cell === null)
        return make('td', {}, quiet('NULL'));
    if (typeof cell === 'string')
        return make('td', { className: 'text', title: cell }, cell);
    const { number } = cell, isWhole = /^-?\d+$/.test(number);
    const onclick = isWhole && /(^|_)id$/i.test(column) && BigInt(number) >= FIRST_EVENT_ID
        ? () => ask('event', { id: number }).then(event => goTo(/** @type {TraceEvent} */ (event), true), reportFailure)
        : isWhole && /(^|_)ts$/i.test(column) && (() => {
            const ts = Number(BigInt(number) - BigInt(state.session.origin));
            zoomTo({ from: ts, to: ts });
        });
    return make('td', {}, onclick ? make('button', { className: 'link', onclick }, number) : number);
}

/** @param {SqlResult} result */
function resultTable({ columns, rows, hasMore }) {
    const headings = columns.map((name, i) => make('th', { className: typeof rows[0]?.[i] === 'string' ? 'text' : '' }, name));
    return make('div', { className: 'wide' },
        make('table', { className: 'rows' }, make('thead', {}, make('tr', {}, ...headings)),
             make('tbody', {}, ...rows.map(row => make('tr', {}, ...row.map((cell, i) => resultCell(columns[i], cell)))))),
        remark(hasMore ? `The first ${countOf(rows.length, 'row')}; 'seactl query' prints them all.` : `${countOf(rows.length, 'row')}.`));
}

/** A query from the address waits for a click, as it may take any time. */
export function sqlView() {
    const example = state.session.hasSamples && !state.session.hasSlices ? SAMPLES_EXAMPLE : SLICES_EXAMPLE;
    const editor = make('textarea', { value: state.sql || example, rows: 3, spellcheck: false, ariaLabel: 'SQL' }), result = make('div');
    let runs = 0;
    const run = () => refill(result, () => [withJobs(() => jobView('sql', { sql: editor.value, run: ++runs }, resultTable, { isOnce: true }))]);
    editor.addEventListener('input', () => {
        state.sql = editor.value;
        changed();
    });
    editor.addEventListener('keydown', event => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && run());
    return make('div', {}, make('div', { className: 'toolbar' }, editor, make('button', { onclick: run, title: 'Ctrl+Enter' }, 'Run')), result);
}
