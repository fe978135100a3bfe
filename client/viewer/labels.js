/** The names beside the timeline. Only those on the screen exist as elements. */
import { byId, make, quiet, styled } from './dom.js';
import { lanesOf, layOut, visibleBands } from './rows.js';
import { state, toggle } from './state.js';

/** By all that a label shows. @type {Map<string, HTMLElement>} */
let labels = new Map();

/** @param {Set<string>} keys @param {Row} row */
function toggler(keys, row) {
    return (/** @type {Event} */ event) => {
        event.stopPropagation();
        toggle(keys, row.key);
        layOut();
    };
}

/** @param {Row} row */
function canFold(row) {
    return row.type === 'group' || row.type === 'counter' || lanesOf(row.track) > 1;
}

/** @param {Row} row */
function makeLabel(row) {
    const isGroup = row.type === 'group', isFolded = state.folded.has(row.key);
    const fold = make('button', { title: isFolded ? 'Expand' : 'Collapse', disabled: !canFold(row),
                                  onclick: toggler(state.folded, row) }, isFolded ? '▸' : '▾');
    const pin = make('button', { className: 'pin', title: row.isPinned ? 'Unpin' : 'Pin to the top',
                                 onclick: toggler(state.pinned, row) }, row.isPinned ? '★' : '☆');
    return make('div', { className: `label${isGroup ? ' group' : row.isPinned ? ' pinned' : ''}`,
                         title: [row.title, row.note, row.group && `in ${row.group.title}`].filter(Boolean).join(' '),
                         onclick: isGroup ? fold.onclick : null },
                fold, make('span', { className: 'title' }, row.title), quiet(row.note), !isGroup && pin);
}

export function showLabels() {
    const earlier = labels;
    labels = new Map();
    for (const { row, y } of visibleBands()) {
        const look = [row.key, row.isPinned, state.folded.has(row.key), canFold(row), row.title, row.note].join();
        const label = earlier.get(look) ?? byId('labels').appendChild(makeLabel(row));
        earlier.delete(look);
        labels.set(look, styled(label, { top: `${y}px`, height: `${row.height}px` }));
    }
    earlier.forEach(label => label.remove());
}
