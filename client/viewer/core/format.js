/** Numbers as people read them. */

/** @type {[number, string][]} */
const UNITS = [[1e9, 's'], [1e6, 'ms'], [1e3, 'µs'], [1, 'ns']];
const GROUPED = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const PRECISE = new Intl.NumberFormat('en', { maximumSignificantDigits: 17 });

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
    return value && !(Math.abs(value) > 1e-6 && Math.abs(value) < 1e21) ? String(value) : PRECISE.format(value);
}

/** @param {number} share from 0 to 1 */
export function percentText(share) {
    return `${(100 * share).toFixed(1)}%`;
}

/** With its sign. @param {number} share */
export function changeText(share) {
    return `${share < 0 ? '−' : '+'}${percentText(Math.abs(share))}`;
}

/** @param {number} bytes */
export function sizeText(bytes) {
    const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 4);
    return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

/** The server's messages are written to follow "seactl: ". @param {string} text */
export function sentence(text) {
    return text && text[0].toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? '' : '.');
}

/** What the session's policy has taken out of it. @param {SessionFacts} session */
export function removedTexts({ folded, evicted }) {
    return [folded > 0 && `${countOf(folded, 'event')} folded`, evicted > 0 && `${countOf(evicted, 'older event')} evicted`].filter(text => text !== false);
}

/** Empty if nothing was lost. @param {SessionFacts} session */
export function lostText({ lost, hasUncountedLoss }) {
    if (!lost)
        return hasUncountedLoss ? 'an unknown number of events lost' : '';
    return `${hasUncountedLoss ? 'at least ' : ''}${countOf(lost, 'event')} lost`;
}
