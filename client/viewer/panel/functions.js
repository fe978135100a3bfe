/** Sampled stacks: flame graphs of CPU time or blocked time, the table of functions, and a function's lines. */
import { swatch } from '../core/colors.js';
import { make, quiet, remark } from '../core/dom.js';
import { countOf, countText, durationText, percentText } from '../core/format.js';
import { sortableTable } from './table.js';

/** @type {import('./table.js').Column<SampledFunction>[]} */
const FUNCTION_COLUMNS = [
    { title: 'Function', value: row => row.name, cell: row => [swatch(row.name), row.name, ' ', quiet(row.module ?? '')] },
    { title: 'Self', value: row => row.self, text: durationText },
    { title: 'Self share', value: row => row.selfShare, text: percentText },
    { title: 'Total', value: row => row.total, text: durationText },
    { title: 'Share', value: row => row.share, text: percentText },
    { title: 'Samples', value: row => row.count, text: countText },
];

/** @type {import('./table.js').Column<SampledLine>[]} */
const LINE_COLUMNS = [
    { title: 'Line', value: ({ file, line }) => file ? `${file}:${line || '?'}` : 'no line is known',
      cell: ({ file, line }) => [file ? `${file.split(/[/\\]/).at(-1)}:${line || '?'}` : quiet('no line is known')] },
    { title: 'Self', value: row => row.self, text: durationText },
    { title: 'Total', value: row => row.total, text: durationText },
];

/** @param {SampledFunction} sampled */
function hotLines({ name, lines, linesLeftOut }) {
    return make('div', {}, lines.length > 0 && make('h3', {}, name, ' ', quiet('by line')), lines.length > 0 && sortableTable(lines, LINE_COLUMNS, { sort: 'Total' }),
                linesLeftOut > 0 && remark(`Not shown: ${countOf(linesLeftOut, 'line')} with less time.`));
}

/** @param {Profile<SampledFunction>} profile @param {ViewMemory} memory */
export function functionTable(profile, memory = {}) {
    if (!profile.rows.length)
        return remark('There are no samples here.');
    const aside = make('aside');
    memory.sort ??= 'Self';
    const table = sortableTable(profile.rows, FUNCTION_COLUMNS, memory, { keyOf: row => row.name, choose: row => aside.replaceChildren(hotLines(row)) });
    return make('div', { className: 'statistics' },
        make('div', {}, table, profile.leftOut > 0 && quiet(`Not shown: ${countOf(profile.leftOut, 'function')} with less time.`)), aside);
}

/** The few functions with most time of their own. @param {Profile<SampledFunction>} profile */
export function topFunctions({ rows }) {
    const top = rows.filter(row => row.self).sort((a, b) => b.self - a.self).slice(0, 5);
    return top.length > 0 && make('section', {}, make('h3', {}, 'CPU time inside'), sortableTable(top, FUNCTION_COLUMNS.slice(0, 3), {}));
}
