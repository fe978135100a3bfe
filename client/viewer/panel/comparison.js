/** The table of `seactl diff`. */
import { swatch } from '../core/colors.js';
import { make, remark, warningList } from '../core/dom.js';
import { changeText, countOf, countText, durationText, percentText } from '../core/format.js';
import { sortableTable } from './table.js';

export const METRICS = ['p50', 'p90', 'p99', 'mean', 'total', 'self'];

/** @param {Comparison} comparison @param {HTMLElement} view */
export function withWarnings({ before, after }, view) {
    return make('div', {}, warningList([...before.warnings.map(text => `A: ${text}.`), ...after.warnings.map(text => `B: ${text}.`)]), view);
}

/** @param {Comparison} comparison @param {string} metric @param {ViewMemory} memory */
export function comparisonTable({ rows, leftOut }, metric, memory) {
    /** @type {import('./table.js').Column<Change>[]} */
    const columns = [
        { title: 'Name', value: row => row.name, cell: row => [swatch(row.name), row.name] },
        { title: 'Count A', value: row => row.before.count, text: countText },
        { title: 'Count B', value: row => row.after.count, text: countText },
        { title: `${metric} A`, value: ({ before }) => before.count ? before.value : NaN, text: durationText },
        { title: `${metric} B`, value: ({ after }) => after.count ? after.value : NaN, text: durationText },
        { title: 'Change', value: ({ before, after }) => before.value && after.count ? after.value / before.value - 1 : NaN, text: changeText },
        { title: 'Noise', value: row => row.before.value && row.after.count && row.verdict !== 'unsure' ? row.noise / row.before.value : NaN, text: percentText },
        { title: 'Verdict', value: row => row.verdict, cell: row => [make('span', { className: `verdict ${row.verdict}` }, row.verdict)] },
    ];
    return !rows.length ? remark('There is nothing to compare.')
        : make('div', { className: 'wide' }, sortableTable(rows, columns, memory), leftOut > 0 && remark(`Not shown: ${countOf(leftOut, 'name')}.`));
}
