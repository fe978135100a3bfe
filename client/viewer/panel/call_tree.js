/** Trees of calls for flame graphs: top-down, bottom-up, and of two sessions together. */

/**
 * `other` is the total in the other session of a comparison.
 * @typedef {Totals & { other: number, above: CallNode | null, below: Map<string, CallNode> }} CallNode
 */

const ROOT_NAMES = ['All threads', 'Frames and other slices off threads'];
const LEFT_OUT_NAME = '(smaller call paths)';

/** @param {CallNode | null} above @param {string} name @param {string | null} [module] @returns {CallNode} */
function newNode(above, name, module = null) {
    return { name, module, count: 0, total: 0, self: 0, other: 0, above, below: new Map() };
}

/** @param {CallNode} above @param {Pick<Totals, 'name' | 'module'>} like */
function childOf(above, like) {
    const node = above.below.get(like.name) ?? newNode(above, like.name, like.module);
    above.below.set(like.name, node);
    return node;
}

/** A tree for threads and one for what is off them, if they have any calls.
 * @param {Profile<CallPath>} profile @param {Profile<CallPath>} [other] */
export function topDown(profile, other) {
    const roots = ROOT_NAMES.map(name => newNode(null, name));
    for (const [paths, field] of /** @type {const} */ ([[profile.rows, 'total'], [other?.rows ?? [], 'other']])) {
        /** @type {CallNode[]} */
        const nodes = [];
        for (const path of paths) {
            const above = path.parent < 0 ? roots[Number(path.isOffThread)] : nodes[path.parent], node = childOf(above, path);
            nodes.push(node);
            node[field] += path.total;
            if (path.parent < 0)
                above[field] += path.total;
            if (field === 'total') {
                node.count += path.count;
                node.self += path.self;
            }
        }
    }
    return roots.filter(root => root.below.size);
}

/** Where the time was spent is at the top, with its callers below. @param {CallNode} root */
export function bottomUp(root) {
    const inverted = newNode(null, root.name);
    /** @param {CallNode} node @param {number} time */
    const addCallers = (node, time) => {
        let into = inverted;
        inverted.total += time;
        for (let caller = node; caller.above; caller = caller.above) {
            into = childOf(into, caller);
            into.total += time;
            into.self += caller === node ? time : 0;
        }
    };
    for (const pending = [...root.below.values()]; pending.length;) {
        const node = /** @type {CallNode} */ (pending.pop());
        let leftOut = node.total - node.self;
        for (const callee of node.below.values()) {
            pending.push(callee);
            leftOut -= callee.total;
        }
        if (node.self > 0)
            addCallers(node, node.self);
        if (leftOut > 0)
            addCallers(newNode(node, LEFT_OUT_NAME), leftOut);
    }
    return inverted;
}

/** The time in calls that match, with calls inside those counted once. @param {CallNode} node
 * @param {(node: CallNode) => boolean} matches @returns {number} */
export function matchingTime(node, matches) {
    return node.above && matches(node) ? node.total : [...node.below.values()].reduce((sum, each) => sum + matchingTime(each, matches), 0);
}
