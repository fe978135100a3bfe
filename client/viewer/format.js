/** Numbers as people read them. */

/** @type {[number, string][]} */
const UNITS = [[1e9, 's'], [1e6, 'ms'], [1e3, 'µs'], [1, 'ns']];
const GROUPED = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const PRECISE = new Intl.NumberFormat('en', { maximumSignificantDigits: 15 });

/** @param {number} ns */
function unitFor(ns) {
    return UNITS.find(([size]) => Math.abs(ns) >= size) ?? UNITS[UNITS.length - 1];
}

/** To three digits. @param {number} ns */
export function durationText(ns) {
    const [size, unit] = unitFor(ns);
    const value = ns / size;
    return `${value.toFixed(size === 1 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${unit}`;
}

/** @param {number} ns */
export function exactDurationText(ns) {
    return ns < 1000 ? `${ns} ns` : `${durationText(ns)} (${countText(ns)} ns)`;
}

/**
 * @param {number} ns
 * @param {number} step the smallest difference that must show
 * @param {number} scale a time whose unit to use
 */
export function timeText(ns, step = 1, scale = ns) {
    const [size, unit] = unitFor(scale);
    const decimals = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
    const [whole, fraction] = (ns / size).toFixed(decimals).split('.');
    return `${whole}${fraction ? '.' + fraction.replace(/(\d{3})(?=\d)/g, '$1 ') : ''} ${unit}`;
}

/** @param {number} count */
export function countText(count) {
    return GROUPED.format(count);
}

/** @param {number} count @param {string} one @param {string} many */
export function countOf(count, one, many = one + 's') {
    return `${countText(count)} ${count === 1 ? one : many}`;
}

/** @param {number} value */
export function compactText(value) {
    return value && (Math.abs(value) < 1e-3 || Math.abs(value) >= 1e15) ? value.toExponential(2) : COMPACT.format(value);
}

/** @param {number} value */
export function valueText(value) {
    return PRECISE.format(value);
}

/** @param {number} share from 0 to 1 */
export function percentText(share) {
    return `${(100 * share).toFixed(1)}%`;
}

/** Empty if nothing was lost. @param {Outcome} session */
export function lostText({ lost, hasUncountedLoss }) {
    if (!lost)
        return hasUncountedLoss ? 'an unknown number of events lost' : '';
    return `${hasUncountedLoss ? 'at least ' : ''}${countOf(lost, 'event')} lost`;
}
