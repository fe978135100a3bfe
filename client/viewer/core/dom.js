/** Making elements. A string only ever becomes a text node, so no name from a session can be markup. */

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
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

/** Leaves the same text alone, which keeps a selection in it. @param {Node} node @param {string} text */
export function setText(node, text) {
    if (node.textContent !== text)
        node.textContent = text;
}

/** Makes an element like another with the fewest changes, so that the focus and selected text in it stay. Elements that
 * stay keep their handlers. @param {Node} old @param {Node} fresh */
export function patch(old, fresh) {
    if (old instanceof Text && fresh instanceof Text) {
        setText(old, fresh.data);
    } else if (old.cloneNode().isEqualNode(fresh.cloneNode())) {
        const olds = [...old.childNodes], freshes = [...fresh.childNodes];
        freshes.forEach((child, i) => olds[i] ? patch(olds[i], child) : old.appendChild(child));
        olds.slice(freshes.length).forEach(child => child.remove());
    } else {
        old.parentNode?.replaceChild(fresh, old);
    }
}

/** @param {string} text */
export function remark(text) {
    return make('p', { className: 'quiet' }, text);
}

/** What a report says beside its numbers. @param {string[]} warnings */
export function warningList(warnings) {
    return warnings.length > 0 && make('ul', { className: 'warnings' }, ...warnings.map(text => make('li', {}, text)));
}

/** Buttons of which one is pressed. @param {string[]} titles @param {string} chosen @param {(title: string) => void} choose */
export function choices(titles, chosen, choose) {
    return make('span', { className: 'choices' }, ...titles.map(
        title => make('button', { name: title, ariaPressed: String(title === chosen), onclick: () => choose(title) }, title)));
}

/** Replaces an element's content, and gives the focus back to what had it, or to what now has its name.
 * @param {HTMLElement} element @param {() => Child[]} render */
export function refill(element, render) {
    const focused = element.contains(document.activeElement) ? /** @type {HTMLElement} */ (document.activeElement) : null;
    const name = focused?.getAttribute('name'), children = render().flatMap(child => child || []);
    // Those that stay are not moved, which would end a selection in them.
    const staying = new Set(children);
    [...element.childNodes].filter(child => !staying.has(child)).forEach(child => child.remove());
    let next = element.firstChild;
    for (const child of children) {
        if (child === next)
            next = next.nextSibling;
        else
            element.insertBefore(typeof child === 'string' ? new Text(child) : child, next);
    }
    const heir = name ? /** @type {HTMLElement | null} */ (element.querySelector(`[name="${CSS.escape(name)}"]`)) : focused;
    heir?.focus({ preventScroll: true });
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
