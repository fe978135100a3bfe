/** Making elements. A string only ever becomes a text node, so no name from a session can be markup. */

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 */
export function make(tag, properties = {}, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    for (const child of children)
        if (child)
            element.append(child);
    return element;
}

/**
 * @template {HTMLElement} Styled
 * @param {Styled} element
 * @param {Record<string, string | number>} properties
 */
export function styled(element, properties) {
    for (const [name, value] of Object.entries(properties))
        element.style.setProperty(name, String(value));
    return element;
}

/** @param {string} id */
export function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} text */
export function quiet(text) {
    return make('span', { className: 'quiet' }, text);
}

/** Those with no value are left out. @param {[string, Child][]} facts */
export function factList(facts) {
    const list = make('dl');
    for (const [name, value] of facts)
        if (value || value === '')
            list.append(make('dt', {}, name), make('dd', {}, value));
    return list;
}
