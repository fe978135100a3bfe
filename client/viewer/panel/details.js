/** What the panel says of one event. */
import { swatch } from '../core/colors.js';
import { factList, make, quiet, styled } from '../core/dom.js';
import { countOf, durationText, exactDurationText, percentText, timeText } from '../core/format.js';
import { changed, state } from '../core/state.js';
import { shownRow } from '../timeline/layout.js';
import { rowName, rowsByTrack, threadName } from '../timeline/rows.js';
import { goTo } from '../timeline/selection.js';
import { sortableTable } from './table.js';

/** @type {Record<string, string>} */
const UNSEEN = { begin: 'its begin was not seen', end: 'its end was not seen', both: 'neither end was seen' };

/** Its value tells it from a link to another event when the details are brought up to date. @param {EventRef} event */
function linkTo(event) {
    return make('button', { className: 'link', value: event.id, onclick: () => goTo(event) }, event.name || event.type);
}

/** @param {string} title @param {Node[]} parts */
function section(title, ...parts) {
    return make('section', {}, make('h3', {}, title), ...parts);
}

/** @param {TraceEvent} event @returns {[string, import('../core/dom.js').Child][]} */
function kernelFacts({ kernel, name, type }) {
    if (!kernel)
        return [];
    const peerRole = name === 'running' ? 'Next on the CPU' : kernel.cause === 'preemption' ? 'Preempted by' : 'Woken by';
    return [
        ['CPU', (name === 'running' || type === 'tracepoint') && String(kernel.cpu)],
        ['Priority', name === 'running' && type === 'state' && String(kernel.priority)],
        ['Then', kernel.endState],
        ['Cause', kernel.cause],
        [peerRole, kernel.peer ? threadName(kernel.peer) : null],
    ];
}

/** @param {TraceEvent} event */
function factsOf(event) {
    const row = rowsByTrack.get(event.track), hasLength = ['slice', 'state', 'blocked'].includes(event.type);
    const duration = exactDurationText(event.dur), onClock = BigInt(state.session.origin) + BigInt(event.ts);
    return factList([
        ['Value', event.value],
        ['Duration', hasLength && (event.incomplete ? `at least ${duration}: ${UNSEEN[event.incomplete]}` : duration)],
        [hasLength ? 'Start' : 'Time', make('span', {}, timeText(event.ts - state.session.start), '  ', quiet(`@${onClock}`))],
        ['CPU time', event.type === 'sample' && durationText(event.weight ?? 0)],
        ['Domain', event.domain],
        ['Source', event.file && `${event.file}${event.line ? `:${event.line}` : ''}`],
        [row?.utid ? 'Thread' : 'Track', row && `${rowName(row)}${shownRow(row) ? '' : ', which the filter hides'}`],
        ['Process', rowName(row?.group) || null],
        ['Inside', event.parent && linkTo(event.parent)],
        ...kernelFacts(event),
        ['Id', event.id],
    ]);
}

/** @param {StackFrame} frame */
function frameLine({ name, file, line, module }) {
    return make('div', {}, name ?? '?', ' ', quiet(file ? `${file}:${line ?? '?'}` : module ?? ''));
}

/** The elements of an array come one by one, and are shown together. @param {Arg[]} args */
function argList(args) {
    /** @type {[string, string][]} */
    const facts = [];
    args.forEach(({ key, element, value }, i) => {
        if (element > 1 && args[i - 1]?.key === key && args[i - 1].element === element - 1)
            facts[facts.length - 1][1] += `, ${value}`;
        else
            facts.push([element > 1 ? `${key}[${element - 1}]` : key ?? '', value ?? 'null']);
    });
    return factList(facts);
}

/** @param {StateTimes} times @param {number} dur */
function stateSplit(times, dur) {
    const parts = Object.entries(times), unknown = dur - parts.reduce((sum, [, ns]) => sum + ns, 0);
    const bar = parts.map(([name, ns]) => styled(make('span'), { width: `${100 * ns / dur}%`, background: `var(--${name})` }));
    if (unknown > 0)
        parts.push(['unknown', unknown]);
    return section('Thread state', make('div', { className: 'split' }, ...bar),
                   factList(parts.map(([name, ns]) => [name, `${durationText(ns)} (${percentText(ns / dur)})`])));
}

/** @param {Flow[]} flows */
function flowList(flows) {
    return factList(flows.map(({ kind, isOutgoing, other }) => [
        `${kind} ${isOutgoing ? '→' : '←'}`,
        other ? make('span', {}, linkTo(other), ' ', quiet(rowName(rowsByTrack.get(other.track)))) : 'no longer in the session',
    ]));
}

/** Also hands the path to the timeline. @param {CriticalPath} path */
export function criticalPathTable({ legs, steps }) {
    const whole = steps.reduce((sum, step) => sum + step.time, 0);
    state.path = legs;
    return section('Critical path', sortableTable(steps, [
        { title: 'In', value: step => step.name ?? '(no task)' },
        { title: 'Thread', value: step => rowsByTrack.get(step.track)?.title ?? '' },
        { title: 'Time', value: step => step.time, text: durationText },
        { title: 'Share', value: step => step.time / whole, text: percentText },
        { title: 'Via', value: step => step.via ?? '' },
    ], {}));
}

function pathButton() {
    const onclick = () => {
        state.showsPath = !state.showsPath;
        changed();
    };
    return make('button', { name: 'path', title: 'What it waited for, on any thread (P)', onclick }, state.showsPath ? 'Hide the critical path' : 'Show the critical path');
}

/** @param {TraceEvent} event */
export function eventDetails(event) {
    const plain = event.args.filter(arg => !arg.frames), frames = event.frames ?? event.args.flatMap(arg => arg.frames ?? []);
    return make('div', { className: 'event' },
        make('div', {}, make('h2', {}, event.type !== 'state' && swatch(event.name), event.name, ' ',
                             quiet(event.type === 'slice' ? event.kind ?? '' : event.type)), factsOf(event),
             event.type === 'slice' && pathButton()),
        make('div', {},
            event.states && stateSplit(event.states, event.dur),
            plain.length > 0 && section('Arguments', argList(plain)),
            event.flows.length > 0 && section('Flows', flowList(event.flows)),
            frames.length > 0 && section('Stack', ...frames.map(frameLine)),
            event.valuesLeftOut > 0 && quiet(`Not shown: ${countOf(event.valuesLeftOut, 'more value')}; 'seactl query' has them.`)));
}
