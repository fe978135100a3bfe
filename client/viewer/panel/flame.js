/** A flame graph, growing downwards. A click or Enter widens a call path to the whole graph, and the arrow keys move. */
import { hueOf } from '../core/colors.js';
import { choices, make, quiet, refill, remark, styled } from '../core/dom.js';
import { changeText, countOf, durationText, percentText } from '../core/format.js';
import { bottomUp, matchingTime, topDown } from './call_tree.js';

/** @typedef {import('./call_tree.js').CallNode} CallNode */
/** @typedef {{ title: (node: CallNode) => string, style: (node: CallNode) => Record<string, string | number> }} FlameLook */

const FLAME_ROW = 20;
const NARROWEST_SHARE = 1 / 2000;

/** From the root. @param {CallNode} node @returns {string[]} */
function pathTo(node) {
    return [...node.above ? pathTo(node.above) : [], node.name];
}

/** @param {CallNode} root @param {FlameLook} look @param {ViewMemory} memory @param {((node: CallNode) => boolean) | null} matches */
function flameOf(root, look, memory, matches) {
    const graph = make('div', { className: 'flame', role: 'tree', ariaLabel: root.name });
    /** In each row, from left to right. @type {{ node: CallNode, box: HTMLElement }[][]} */
    let rows = [];
    /** @param {CallNode | null | undefined} node */
    const focusOn = node => rows.flat().find(each => each.node === node)?.box.focus();

    /** @param {CallNode} node @param {number} row @param {KeyboardEvent} event */
    function onKey(node, row, event) {
        const index = rows[row].findIndex(each => each.node === node);
        /** @type {Record<string, () => void>} */
        const actions = {
            ArrowLeft: () => focusOn(rows[row][index - 1]?.node),
            ArrowRight: () => focusOn(rows[row][index + 1]?.node),
            ArrowUp: () => focusOn(node.above),
            ArrowDown: () => focusOn(rows[row + 1]?.find(each => each.node.above === node)?.node),
            Enter: () => widen(node),
            Backspace: () => widen(root),
        };
        if (Object.hasOwn(actions, event.key)) {
            event.preventDefault();
            actions[event.key]();
        }
    }

    /** @param {CallNode} node @param {number} row @param {number} left @param {number} width @param {boolean} isCaller */
    function addBox(node, row, left, width, isCaller) {
        const share = percentText(root.total ? node.total / root.total : 0);
        const title = `${node.name}${node.module ? ` in ${node.module}` : ''}\n${durationText(node.total)} (${share})${look.title(node)}`;
        const className = isCaller || node === root ? 'above' : matches && !matches(node) ? 'unmatched' : '';
        const box = make('div', { className, title, role: 'treeitem', ariaLabel: title, ariaLevel: String(row + 1), tabIndex: -1,
                                  onclick: () => widen(node), onkeydown: event => onKey(node, row, event) },
                         width > 0.015 && node.name, ' ', width > 0.08 && quiet(durationText(node.total)));
        box.onfocus = () => box.setAttribute('name', 'focused call');
        box.onblur = () => box.removeAttribute('name');
        styled(box, { ...look.style(node), top: `${row * FLAME_ROW}px`, left: `${100 * left}%`, width: `${100 * width}%` });
        (rows[row] ??= []).push({ node, box });
        return box;
    }

    /** @param {CallNode} node @param {number} row @param {number} left @param {number} width */
    function addTree(node, row, left, width) {
        const box = addBox(node, row, left, width, false), below = [...node.below.values()].sort((a, b) => b.total - a.total);
        // Calls on other threads can take longer together than their caller.
        const whole = Math.max(node.total, below.reduce((sum, each) => sum + each.total, 0), 1);
        for (const each of below) {
            const part = width * each.total / whole;
            if (part >= NARROWEST_SHARE)
                addTree(each, row + 1, left, part);
            left += part;
        }
        return box;
    }

    /** @param {string[]} path as much of it as the tree has is widened */
    function show(path) {
        let widest = root, row = 0;
        rows = [];
        for (let next; path[0] === root.name && (next = widest.below.get(path[row + 1])); widest = next)
            addBox(widest, row++, 0, 1, true);
        Object.assign(addTree(widest, row, 0, 1), { tabIndex: 0 }).setAttribute('name', 'focused call');
        refill(styled(graph, { height: `${rows.length * FLAME_ROW}px` }), () => rows.flat().map(({ box }) => box));
    }

    /** @param {CallNode} node */
    function widen(node) {
        show(memory.path = pathTo(node));
    }

    show(memory.path ?? []);
    return graph;
}

/**
 * With a box to search in, and a choice among ways to see it.
 * @param {Record<string, () => { roots: CallNode[], look: FlameLook }>} ways @param {number} leftOut @param {ViewMemory} memory
 */
function flameView(ways, leftOut, memory) {
    const view = make('div'), graphs = make('div'), found = make('span', { className: 'quiet', role: 'status' });
    const search = memory.search ??= make('input', { type: 'search', placeholder: 'Search calls', ariaLabel: 'Search calls', spellcheck: false });

    /** @param {string} way */
    function show(way) {
        const { roots, look } = ways[way]();
        const showGraphs = () => {
            const text = search.value.toLowerCase();
            const matches = text ? (/** @type {CallNode} */ node) => node.name.toLowerCase().includes(text) : null;
            const time = matches && roots[0] && matchingTime(roots[0], matches);
            found.textContent = typeof time === 'number' ? `${durationText(time)} (${percentText(time / (roots[0].total || 1))}) match` : '';
            graphs.replaceChildren(...roots.map(root => flameOf(root, look, memory, matches)));
        };
        search.oninput = showGraphs;
        showGraphs();
        refill(view, () => [
            make('div', { className: 'toolbar' }, choices(Object.keys(ways), way, next => {
                memory.path = [];
                show(memory.way = next);
            }), search, found),
            graphs, !roots.length && remark('There is nothing to show here.'),
            leftOut > 0 && remark(`Not shown: ${countOf(leftOut, 'small or very deep call path')}.`)]);
    }

    show(memory.way ?? Object.keys(ways)[0]);
    return view;
}

/** @param {Profile<CallPath>} profile @param {ViewMemory} memory @param {string} counted what a path's count is of */
export function flameGraph(profile, memory = {}, counted = 'call') {
    /** @type {FlameLook} */
    const look = {
        title: ({ self, count }) => `, self ${durationText(self)}${count ? `\n${countOf(count, counted)}` : ''}`,
        style: ({ name }) => ({ '--hue': hueOf(name) }),
    };
    return flameView({ 'Top-down': () => ({ roots: topDown(profile), look }),
                       'Bottom-up': () => ({ roots: topDown(profile).map(bottomUp), look }) }, profile.leftOut, memory);
}

/** Red took more time in B and blue less. What only one session has shows with that one's widths.
 * @param {Profile<CallPath>} before @param {Profile<CallPath>} after @param {ViewMemory} memory */
export function differentialFlameGraph(before, after, memory) {
    /** @param {(node: CallNode) => number[]} totals @returns {FlameLook} */
    const lookOf = totals => ({
        title(node) {
            const [a, b] = totals(node);
            return `\nA ${durationText(a)}, B ${durationText(b)}: ${!a ? 'added' : !b ? 'removed' : changeText(b / a - 1)}`;
        },
        style(node) {
            const [a, b] = totals(node), strength = Math.round(100 * Math.sqrt(Math.abs(b - a) / Math.max(a, b, 1)));
            return { background: `color-mix(in oklab, var(--${b > a ? 'slower' : 'faster'}) ${strength}%, var(--line))` };
        },
    });
    return flameView({ 'Widths of B': () => ({ roots: topDown(after, before), look: lookOf(node => [node.other, node.total]) }),
                       'Widths of A': () => ({ roots: topDown(before, after), look: lookOf(node => [node.total, node.other]) }) },
                     before.leftOut + after.leftOut, memory);
}
