/** The names beside the timeline. Only those on the screen exist as elements, and each lasts while its row is there. */
import { byId, make, setText, styled } from '../core/dom.js';
import { state, toggle } from '../core/state.js';
import { layOut, scrolledTop, visibleRows } from './layout.js';

const NAME_HEIGHT = 26;

/** By their rows' keys. @type {Map<string, ReturnType<typeof makeLabel>>} */
let labels = new Map();

/** @param {'collapsed' | 'pinned'} which @param {string} key */
function toggler(which, key) {
    return (/** @type {Event} */ event) => {
        event.stopPropagation();
        toggle(state[which], key);
        layOut();
    };
}

/** @param {Row} row */
function makeLabel({ key, type }) {
    const collapse = make('button', { onclick: toggler('collapsed', key) });
    const pin = make('button', { className: 'pin', onclick: toggler('pinned', key) });
    const title = make('span', { className: 'title' }), note = make('span', { className: 'quiet' });
    const element = make('div', { onclick: type === 'group' ? collapse.onclick : null }, collapse, title, note, type !== 'group' && pin);
    return { element: byId('labels').appendChild(element), collapse, pin, title, note, look: '' };
}

/** @param {ReturnType<typeof makeLabel>} label @param {Row} row */
function updateLabel(label, row) {
    const isCollapsed = state.collapsed.has(row.key), { slices, frames } = row.depths;
    const canCollapse = isCollapsed || row.type === 'group' || row.type === 'counter' || slices + frames > 1;
    const look = [row.isPinned, row.isFixed, isCollapsed, canCollapse, row.title, row.note].join();
    if (look === label.look)
        return;
    label.look = look;
    label.element.className = `label${row.type === 'group' ? ' group' : ''}${row.isPinned ? ' pinned' : ''}${row.isFixed ? ' fixed' : ''}`;
    label.element.title = [row.title, row.note, row.group && `in ${row.group.title}`].filter(Boolean).join(' ');
    Object.assign(label.collapse, { title: isCollapsed ? 'Expand' : 'Collapse', disabled: !canCollapse, ariaExpanded: String(!isCollapsed) });
    label.pin.title = row.isPinned ? 'Unpin' : 'Pin to the top';
    setText(label.collapse, isCollapsed ? '▸' : '▾');
    setText(label.pin, row.isPinned ? '★' : '☆');
    setText(label.title, row.title);
    setText(label.note, row.note);
}

export function showLabels() {
    const earlier = labels;
    labels = new Map();
    for (const { row, y } of visibleRows()) {
        const label = earlier.get(row.key) ?? makeLabel(row);
        earlier.delete(row.key);
        labels.set(row.key, label);
        updateLabel(label, row);
        // The name of a tall row stays in view for as long as the row is.
        const hidden = row.isFixed ? 0 : Math.max(0, Math.min(scrolledTop() - y, row.height - NAME_HEIGHT));
        styled(label.element, { top: `${y}px`, height: `${row.height}px`, 'padding-top': `${hidden}px` });
    }
    earlier.forEach(({ element }) => element.remove());
}
