/** The tables of `seactl report`, whatever their columns are. */
import { make, remark } from '../core/dom.js';
import { countText, durationText, percentText, sizeText } from '../core/format.js';
import { sortableTable } from './table.js';

/** @type {Record<string, (value: number) => string>} */
const UNIT_TEXTS = { number: countText, ns: durationText, bytes: sizeText, share: percentText };

/** @param {ReportColumn} column @returns {import('./table.js').Column<number>} */
function reportColumn({ title, unit, cells }) {
    return { title: title[0] + title.slice(1).toLowerCase().replace('mpi', 'MPI'), text: UNIT_TEXTS[unit],
             value: row => cells[row] ?? (unit === 'words' ? '–' : NaN) };
}

/** @param {ReportTables} report @param {(table: number) => ViewMemory} memoryOf */
export function reportTables({ tables }, memoryOf = () => ({})) {
    if (!tables.length)
        return remark('There are no slices here.');
    return make('div', { className: 'tables' }, ...tables.flatMap(({ caption, columns }, i) =>
        [caption && make('h3', {}, caption), sortableTable([...columns[0].cells.keys()], columns.map(reportColumn), memoryOf(i))]));
}
