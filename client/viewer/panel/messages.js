/** Who sends to whom: a matrix of ranks, or of processes where they have none. */
import { choices, make, quiet, refill, remark, styled } from '../core/dom.js';
import { countOf, countText, durationText, sizeText } from '../core/format.js';
import { colors, Surface } from '../timeline/canvas.js';
import { groups, rankOf, rowName } from '../timeline/rows.js';
import { sortableTable } from './table.js';

/** Beyond this many processes, the cells have no room for numbers, and the matrix is a picture. */
const MOST_WITH_NUMBERS = 32, PICTURE_PX = 512, LISTED_PAIRS = 500;

/** @type {Record<string, { title: string, value: (pair: MessagePair) => number, text: (value: number) => string }>} */
const MEASURES = {
    Messages: { title: 'Messages', value: pair => pair.count, text: countText },
    Bytes: { title: 'Bytes', value: pair => pair.bytes, text: sizeText },
    Latency: { title: 'Mean latency', value: pair => pair.latency, text: durationText },
};

/** @param {number} upid */
function partyName(upid) {
    const rank = rankOf(upid);
    return rank === null ? rowName(groups.find(group => group.upid === upid)) : `rank ${rank}`;
}

/** @param {MessagePair} pair */
function pairText({ from, to, count, bytes, latency }) {
    return `${partyName(from)} → ${partyName(to)}: ${countOf(count, 'message')}, ${sizeText(bytes)}, mean latency ${durationText(latency)}`;
}

/** @param {MessagePair[]} pairs @param {typeof MEASURES[string]} measure */
function matrixOf(pairs, { value, text }) {
    const involved = new Set(pairs.flatMap(pair => [pair.from, pair.to]));
    const parties = groups.flatMap(({ upid }) => upid && involved.has(upid) ? [upid] : []);
    const byEnds = new Map(pairs.map(pair => [`${pair.from} ${pair.to}`, pair])), most = pairs.reduce((max, pair) => Math.max(max, value(pair)), 1);
    /** @param {MessagePair} pair */
    const strength = pair => 0.12 + 0.5 * value(pair) / most;
    if (parties.length > MOST_WITH_NUMBERS) {
        const places = new Map(parties.map((upid, i) => [upid, i])), size = parties.length;
        const canvas = styled(make('canvas', { className: 'matrix', width: size, height: size }), { width: `${PICTURE_PX}px` });
        const surface = new Surface(canvas, { from: 0, to: 1 });
        surface.box(colors.band, 0, 0, size, size);
        for (const pair of pairs)
            surface.faintly(strength(pair) + 0.3, () => surface.box(colors.accent, places.get(pair.to) ?? 0, places.get(pair.from) ?? 0, 1, 1));
        canvas.onpointermove = ({ offsetX, offsetY }) => {
            const pair = byEnds.get([offsetY, offsetX].map(at => parties[Math.floor(size * at / canvas.clientWidth)]).join(' '));
            canvas.title = pair ? pairText(pair) : '';
        };
        return canvas;
    }
    /** @param {MessagePair | undefined} pair */
    const cell = pair => !pair ? make('td') : styled(make('td', { title: pairText(pair) }, text(value(pair))),
        { background: `color-mix(in oklab, var(--accent) ${Math.round(100 * strength(pair))}%, var(--page))` });
    return make('table', { className: 'matrix' },
        make('thead', {}, make('tr', {}, make('th', {}, quiet('from ╲ to')), ...parties.map(upid => make('th', {}, partyName(upid))))),
        make('tbody', {}, ...parties.map(from => make('tr', {}, make('th', {}, partyName(from)), ...parties.map(to => cell(byEnds.get(`${from} ${to}`)))))));
}

/** @param {{ pairs: MessagePair[] }} traffic @param {ViewMemory} memory */
export function messageMatrix({ pairs }, memory) {
    if (!pairs.length)
        return remark('No message was both sent and processed here.');
    const view = make('div');
    /** @param {string} way */
    function show(way) {
        const measure = MEASURES[way], largest = pairs.toSorted((a, b) => measure.value(b) - measure.value(a)).slice(0, LISTED_PAIRS);
        refill(view, () => [
            make('div', { className: 'toolbar' }, choices(Object.keys(MEASURES), way, next => show(memory.way = next)),
                 quiet('A row for each sender, and a column for each receiver.')),
            make('div', { className: 'halves' }, make('div', {}, matrixOf(pairs, measure)), make('div', {},
                sortableTable(largest, [{ title: 'From', value: pair => partyName(pair.from) }, { title: 'To', value: pair => partyName(pair.to) },
                                        ...Object.values(MEASURES)], memory),
                pairs.length > LISTED_PAIRS && remark(`Not listed: ${countOf(pairs.length - LISTED_PAIRS, 'smaller pair')}.`)))]);
    }
    show(memory.way ?? 'Messages');
    return view;
}
