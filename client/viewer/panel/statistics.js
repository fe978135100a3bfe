/** The table of names, and a name's histogram. */
import { swatch } from '../core/colors.js';
import { make, quiet, remark, styled } from '../core/dom.js';
import { countOf, countText, durationText, percentText } from '../core/format.js';
import { sortableTable } from './table.js';

/** @typedef {(statistic: Statistic, bin: Bin) => void} OnBin */
/** @typedef {import('./table.js').Column<Statistic>} Column */

/** @param {'mean' | 'p50' | 'p99' | 'max'} key NaN where no slice has both ends */
const ofFinished = key => (/** @type {Statistic} */ row) => row.count > row.unfinished ? row[key] : NaN;

/** @type {Column[]} */
const COLUMNS = [
    { title: 'Name', value: row => row.name, cell: row => [swatch(row.name), row.name] },
    { title: 'Count', value: row => row.count, text: countText },
    { title: 'Total', value: row => row.total, text: durationText },
    { title: 'Share', value: row => row.share, text: percentText },
    { title: 'Self', value: row => row.self, text: durationText },
    { title: 'Mean', value: ofFinished('mean'), text: durationText },
    { title: 'p50', value: ofFinished('p50'), text: durationText },
    { title: 'p99', value: ofFinished('p99'), text: durationText },
    { title: 'Max', value: ofFinished('max'), text: durationText },
];

/** @type {Column[]} */
const STATE_COLUMNS = [
    { title: 'Running', value: row => row.states?.running ?? NaN, text: durationText },
    { title: 'Runnable', value: row => row.states?.runnable ?? NaN, text: durationText },
    { title: 'Blocked', value: row => row.states?.blocked ?? NaN, text: durationText },
];

/** @param {Statistic} statistic @param {OnBin} [onBin] */
export function histogram(statistic, onBin) {
    const { histogram: bins, count, unfinished } = statistic;
    const most = Math.max(...bins.map(bin => bin[2]));
    const bars = bins.map(bin => {
        const title = `${durationText(bin[0])} to ${durationText(bin[1])}: ${countOf(bin[2], 'slice')}`;
        // A lone outlier is what one looks for, so it must show beside a million others.
        const bar = styled(make('span'), { height: bin[2] ? `max(3px, ${100 * bin[2] / most}%)` : 0 });
        return make('button', { title, name: `bar ${bin[0]}`, disabled: !bin[2] || !onBin, onclick: () => onBin?.(statistic, bin) }, bar);
    });
    const remarks = [
        bins.length && `p50 ${durationText(statistic.p50)}, p99 ${durationText(statistic.p99)}.`,
        unfinished && `Left out: ${countText(unfinished)} unfinished.`,
        bins.length && onBin && 'Click a bar to go to one.',
    ];
    return make('div', { className: 'histogram' },
        make('h3', {}, statistic.name, ' ', quiet(countOf(count, 'slice'))),
        bins.length > 0 && make('div', { className: 'bars' }, ...bars),
        bins.length > 0 && make('div', { className: 'axis' }, quiet(durationText(statistic.min)),
                                quiet('duration, log scale'), quiet(durationText(statistic.max))),
        make('p', {}, quiet(remarks.filter(Boolean).join(' '))));
}

/** @param {Profile<Statistic>} profile @param {ViewMemory} memory @param {OnBin} [onBin] */
export function statisticsTable(profile, memory = {}, onBin) {
    if (!profile.rows.length)
        return remark('There are no slices here.');
    const columns = profile.rows.some(row => row.states) ? [...COLUMNS, ...STATE_COLUMNS] : COLUMNS, aside = make('aside');
    memory.sort ??= 'Total';
    const table = sortableTable(profile.rows, columns, memory, { keyOf: row => row.name, choose: row => aside.replaceChildren(histogram(row, onBin)) });
    return make('div', { className: 'statistics' },
        make('div', {}, table, profile.leftOut > 0 && quiet(`Not shown: ${countOf(profile.leftOut, 'name')} with less time.`)), aside);
}
