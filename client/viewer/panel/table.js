/** A table that sorts by the heading that one clicks. */
import { make, refill } from '../core/dom.js';

/**
 * `value` is what it sorts by; NaN shows as a dash. A text sorts upwards at first, and a number downwards.
 * @template Row
 * @typedef {{ title: string, value: (row: Row) => number | string, text?: (value: number) => string,
 *             cell?: (row: Row) => import('../core/dom.js').Child[] }} Column
 */

/** @template Row @param {Column<Row>} column @param {Row} row */
function tableCell({ value, text = String, cell }, row) {
    const shown = value(row);
    if (typeof shown === 'string')
        return make('td', { className: 'text', title: shown }, ...cell?.(row) ?? [shown]);
    return make('td', {}, ...cell?.(row) ?? [isNaN(shown) ? '–' : text(shown)]);
}

/**
 * Without `memory.sort`, the rows keep their order.
 * @template Row
 * @param {Row[]} rows @param {Column<Row>[]} columns @param {ViewMemory} memory
 * @param {{ keyOf: (row: Row) => string, choose: (row: Row) => void }} [choice] for a table in which one row is chosen
 */
export function sortableTable(rows, columns, memory, choice) {
    const table = make('table');
    /** @type {HTMLElement | undefined} */
    let chosen;
    const lines = rows.map(row => {
        const line = make('tr', {}, ...columns.map(column => tableCell(column, row)));
        if (choice) {
            line.tabIndex = 0;
            line.setAttribute('name', `row ${choice.keyOf(row)}`);
            line.onclick = line.onfocus = () => {
                if (chosen === line)
                    return;
                chosen?.removeAttribute('aria-selected');
                (chosen = line).setAttribute('aria-selected', 'true');
                memory.chosen = choice.keyOf(row);
                choice.choose(row);
            };
        }
        return { row, line };
    });

    /** @param {Column<Row>} column */
    function heading({ title, value }) {
        const isText = rows.length > 0 && typeof value(rows[0]) === 'string', isSorted = memory.sort === title;
        const onclick = () => {
            Object.assign(memory, { sort: title, isReversed: isSorted && !memory.isReversed });
            show();
        };
        return make('th', { className: isText ? 'text' : '', ariaSort: !isSorted ? null : isText === !memory.isReversed ? 'ascending' : 'descending' },
                    make('button', { name: `sort ${title}`, onclick }, title));
    }

    function show() {
        const value = columns.find(column => column.title === memory.sort)?.value;
        if (value) {
            lines.sort((first, second) => {
                const a = value(first.row), b = value(second.row);
                return (typeof a === 'string' ? a.localeCompare(String(b)) : (Number(b) || 0) - (a || 0)) * (memory.isReversed ? -1 : 1);
            });
        }
        refill(table, () => [make('thead', {}, make('tr', {}, ...columns.map(heading))), make('tbody', {}, ...lines.map(({ line }) => line))]);
    }

    show();
    if (choice)
        (lines.find(({ row }) => choice.keyOf(row) === memory.chosen) ?? lines[0])?.line.click();
    return table;
}
