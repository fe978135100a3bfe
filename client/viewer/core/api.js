/** Asking the server. Paths are relative, so they carry the page's token. */

/** @typedef {Record<string, string | number | boolean | number[] | undefined>} Query */

const HTTP_GONE = 410;
/** The server counts the sessions that it has found at its path, and refuses a request for an earlier one. */
let generation = '';

/** The session was removed or replaced. */
export class GoneError extends Error {}

/** @param {number} number */
export function stayWith(number) {
    generation = String(number);
}

/** @param {string} what @param {Query} query @param {AbortSignal} [signal] */
async function send(what, query, signal) {
    const parameters = new URLSearchParams(generation ? { generation } : {});
    for (const [key, value] of Object.entries(query))
        if (value !== undefined && value !== false)
            parameters.set(key, String(value));
    const response = await fetch(`api/${what}?${parameters}`, { signal }).catch(error => {
        throw signal?.aborted ? error : new Error("The server does not answer. Run 'seactl view' again, and open the address that it prints.");
    });
    if (!response.ok)
        throw new (response.status === HTTP_GONE ? GoneError : Error)(await response.text());
    return response;
}

/** @param {string} what @param {Query} query @param {AbortSignal} [signal] @returns {Promise<unknown>} */
export async function ask(what, query = {}, signal) {
    return (await send(what, query, signal)).json();
}

/**
 * For work that may take long. Aborting it stops the server's work too.
 * @param {string} what @param {Query} query @param {AbortSignal} [signal] @param {(done: number) => void} [onProgress]
 * @returns {Promise<unknown>}
 */
export async function runJob(what, query, signal, onProgress) {
    const body = /** @type {ReadableStream} */ ((await send(what, query, signal)).body);
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = '';
    for (let part; !(part = await reader.read()).done;) {
        const lines = (rest + part.value).split('\n');
        rest = lines.pop() ?? '';
        signal?.throwIfAborted();
        for (const message of lines.map(line => JSON.parse(line))) {
            if ('error' in message)
                throw new Error(message.error);
            if ('result' in message)
                return message.result;
            onProgress?.(message.progress);
        }
    }
    throw new Error('The server stopped before it had an answer.');
}

/** Returns a function that gives a new signal, and aborts the one that it gave before. */
export function latestOnly() {
    let controller = new AbortController();
    return () => {
        controller.abort();
        controller = new AbortController();
        return controller.signal;
    };
}

/** The message to show, which is empty for what was only aborted. @param {unknown} error */
export function failureText(error) {
    return error instanceof Error && error.name !== 'AbortError' ? error.message : '';
}
