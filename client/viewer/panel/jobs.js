/** Parts of the panel that show the result of a job on the server, and follow a live session. */
import { failureText, runJob } from '../core/api.js';
import { make, refill, warningList } from '../core/dom.js';
import { sentence } from '../core/format.js';
import { changed, isLive, state } from '../core/state.js';

/** @typedef {import('../core/dom.js').Child} Child */
/** @typedef {{ element: HTMLElement, run: () => void, stop: AbortController, version: number, restsUntil: number, isUsed: boolean }} Job */

const LEAST_REST_MS = 1000;

/** By their requests. @type {Map<string, Job>} */
const jobs = new Map();

/**
 * The same request gives the same element for as long as the panel goes on using it.
 * @template Result
 * @param {string} what @param {import('../core/api.js').Query} query @param {(result: Result) => Child} render
 * @param {{ waitsFor?: string, isOnce?: boolean, hidesWarnings?: boolean }} options `waitsFor` is the text of a button
 * that starts it, and `isOnce` keeps it from following a live session
 */
export function jobView(what, query, render, { waitsFor, isOnce, hidesWarnings } = {}) {
    const key = JSON.stringify([what, query]), known = jobs.get(key);
    if (known) {
        known.isUsed = true;
        return known.element;
    }
    const element = make('div', { className: 'job' }), bar = make('progress');
    /** @type {Job} */
    const job = { element, run, stop: new AbortController(), version: Infinity, restsUntil: 0, isUsed: true };
    let shown = '';

    async function run() {
        const { version } = state, began = performance.now();
        job.version = Infinity;
        element.ariaBusy = 'true';
        if (!shown)
            element.replaceChildren(bar);
        try {
            const result = /** @type {Result & { warnings?: string[] }} */ (await runJob(what, query, job.stop.signal, done => bar.value = done));
            if (shown !== (shown = JSON.stringify(result)))
                refill(element, () => [!hidesWarnings && warningList((result.warnings ?? []).map(sentence)), render(result)]);
        } catch (error) {
            shown = '';
            element.replaceChildren(make('p', { className: 'bad' }, sentence(failureText(error))));
        }
        element.ariaBusy = 'false';
        job.version = isOnce ? Infinity : version;
        // A job that follows a live session takes at most a third of a core.
        job.restsUntil = performance.now() + Math.max(LEAST_REST_MS, 2 * (performance.now() - began));
        changed();
    }

    jobs.set(key, job);
    if (waitsFor)
        element.append(make('button', { onclick: run }, waitsFor));
    else
        run();
    return element;
}

/** Stops the jobs that `build` does not ask for again. @template Built @param {() => Built} build */
export function withJobs(build) {
    jobs.forEach(job => job.isUsed = false);
    const built = build();
    for (const [key, job] of jobs) {
        if (!job.isUsed) {
            job.stop.abort();
            jobs.delete(key);
        }
    }
    return built;
}

/** Runs again those whose results the session has outgrown, but not while one reads or clicks them. */
export function refreshJobs() {
    for (const { element, run, version, restsUntil } of jobs.values()) {
        if (version >= state.version || state.gone)
            continue;
        const selection = getSelection(), isInUse = element.matches(':active') || (!selection?.isCollapsed && selection?.containsNode(element, true));
        if (!isLive() || (performance.now() > restsUntil && !isInUse))
            run();
    }
}
