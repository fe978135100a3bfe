/** A flame graph, growing downwards. A click widens a call path to the whole graph. */
import { hueOf } from './colors.js';
import { make, quiet, styled } from './dom.js';
import { countOf, durationText, percentText } from './format.js';

/** @typedef {Totals & { above: FlameNode | null, below: FlameNode[] }} FlameNode */

const FLAME_ROW = 20;
const NARROWEST_SHARE = 1 / 2000;

/** @param {FlameNode} root */
function flameOf(root) {
    const graph = make('div', { className: 'flame' });

    /** @param {FlameNode} focus */
    function show(focus) {
        /** @type {HTMLElement[]} */
        const boxes = [];
        let rows = 0;

        /** @param {FlameNode} node @param {number} row @param {number} left @param {number} width */
        function addBox(node, row, left, width, className = '') {
            const share = percentText(root.total ? node.total / root.total : 0);
            const title = `${node.name}\n${durationText(node.total)} (${share}), self ${durationText(node.self)}` +
                (node.count ? `\n${countOf(node.count, 'call')}` : '');
            const box = make('div', { className, title, onclick: () => show(node) }, width > 0.015 && node.name, ' ',
                             width > 0.08 && quiet(durationText(node.total)));
            boxes.push(styled(box, { '--hue': hueOf(node.name), top: `${row * FLAME_ROW}px`, left: `${100 * left}%`,
                                     width: `${100 * width}%` }));
            rows = Math.max(rows, row + 1);
        }

        /** @param {FlameNode} node @param {number} row @param {number} left @param {number} width */
        function addTree(node, row, left, width) {
            addBox(node, row, left, width, node === root ? 'above' : '');
            // Calls on other threads can take longer together than their caller.
            const whole = Math.max(node.total, node.below.reduce((sum, each) => sum + each.total, 0), 1);
            for (const each of node.below) {
                const part = width * each.total / whole;
                if (part >= NARROWEST_SHARE)
                    addTree(each, row + 1, left, part);
                left += part;
            }
        }

        const callers = [];
        for (let node = focus.above; node; node = node.above)
            callers.unshift(node);
        callers.forEach((node, row) => addBox(node, row, 0, 1, 'above'));
        addTree(focus, callers.length, 0, 1);
        styled(graph, { height: `${rows * FLAME_ROW}px` }).replaceChildren(...boxes);
    }

    show(root);
    return graph;
}

/** @param {Profile<CallPath>} profile */
export function flameGraph(profile) {
    /** @type {FlameNode[]} */
    const roots = ['All threads', 'Frames and other slices off threads'].map(
        name => ({ name, domain: null, count: 0, total: 0, self: 0, above: null, below: [] }));
    /** @type {FlameNode[]} */
    const nodes = [];
    for (const path of profile.rows) {
        const above = path.parent < 0 ? roots[Number(path.isOffThread)] : nodes[path.parent];
        const node = { ...path, above, below: [] };
        nodes.push(node);
        above.below.push(node);
        if (path.parent < 0)
            above.total += path.total;
    }
    for (const node of [...roots, ...nodes])
        node.below.sort((a, b) => b.total - a.total);
    return make('div', {}, ...roots.filter(root => root.below.length).map(flameOf),
                !nodes.length && make('p', {}, quiet('There are no slices here.')),
                profile.leftOut > 0 && quiet(`Not shown: ${countOf(profile.leftOut, 'small or very deep call path')}.`));
}
