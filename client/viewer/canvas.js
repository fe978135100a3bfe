/** A canvas that is ready to draw on in CSS pixels, with the theme's colours and a time axis. */
import { HUES, hueIndex } from './colors.js';

const COLOR_NAMES = /** @type {const} */ (
    ['page', 'band', 'line', 'grid', 'text', 'quiet', 'accent', 'bad', 'running', 'runnable', 'sleeping', 'uninterruptible']);
const KEPT_NAMES = 50000;

export const colors = /** @type {Record<typeof COLOR_NAMES[number], string>} */ ({});
/** @type {string[]} */
let palette = [];
/** @type {Map<string, string>} */
const nameColors = new Map();
let fontFamily = '';

export function readTheme() {
    const style = getComputedStyle(document.body);
    for (const name of COLOR_NAMES)
        colors[name] = style.getPropertyValue(`--${name}`);
    palette = Array.from({ length: HUES }, (_, i) => `oklch(${style.getPropertyValue('--tone')} ${i * 360 / HUES})`);
    nameColors.clear();
    fontFamily = style.fontFamily;
}

/** @param {string} name */
export function colorOf(name) {
    let color = nameColors.get(name);
    if (!color) {
        if (nameColors.size === KEPT_NAMES)
            nameColors.clear();
        nameColors.set(name, color = palette[hueIndex(name)]);
    }
    return color;
}

export class Surface {
    /** @param {HTMLElement} element a canvas @param {Span} span the time from its left edge to its right */
    constructor(element, span) {
        this.canvas = /** @type {HTMLCanvasElement} */ (element);
        this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext('2d', { alpha: false }));
        this.span = span;
        this.width = element.clientWidth;
        this.height = element.clientHeight;
        this.pixelsPerNs = this.width / (span.to - span.from);
        this.fill = '';
    }

    clear() {
        const { canvas, pen } = this;
        const width = Math.round(this.width * devicePixelRatio), height = Math.round(this.height * devicePixelRatio);
        if (canvas.width !== width || canvas.height !== height)
            Object.assign(canvas, { width, height });
        pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
        pen.font = `11px ${fontFamily}`;
        pen.textBaseline = 'middle';
        this.box(colors.page, 0, 0, this.width, this.height);
    }

    /** Held just beyond the edges, as a canvas draws huge shapes wrongly. @param {number} ts */
    x(ts) {
        return Math.min(Math.max((ts - this.span.from) * this.pixelsPerNs, -20), this.width + 20);
    }

    /** @param {number} x */
    timeAt(x) {
        return this.span.from + x / this.pixelsPerNs;
    }

    /** Setting a colour costs more than filling a box with it. @param {string} color */
    use(color) {
        if (color !== this.fill)
            this.pen.fillStyle = this.fill = color;
    }

    /** @param {string} color @param {number} x @param {number} y @param {number} width @param {number} height */
    box(color, x, y, width, height) {
        this.use(color);
        this.pen.fillRect(x, y, width, height);
    }

    /** @param {number} alpha @param {() => void} draw */
    faintly(alpha, draw) {
        this.pen.globalAlpha = alpha;
        draw();
        this.pen.globalAlpha = 1;
    }

    /** Cut to `room`, and left out if too little of it would remain.
     * @param {string} color @param {string} text @param {number} x @param {number} y */
    text(color, text, x, y, room = Infinity) {
        let width = this.pen.measureText(text).width;
        for (let length = text.length; width > room; width = this.pen.measureText(text).width) {
            length = Math.min(length - 1, Math.floor(length * room / width));
            if (length < 2)
                return 0;
            text = text.slice(0, length) + '…';
        }
        this.use(color);
        this.pen.fillText(text, x, y);
        return width;
    }

    /** @param {string} color @param {[number, number][]} corners */
    polygon(color, corners) {
        this.use(color);
        this.pen.beginPath();
        corners.forEach(([x, y]) => this.pen.lineTo(x, y));
        this.pen.fill();
    }

    /** @param {string} color @param {number} left @param {number} y @param {number} width @param {number} height */
    hatch(color, left, y, width, height) {
        const { pen } = this;
        this.faintly(0.15, () => this.box(color, left, y, width, height));
        if (width < 4)
            return;
        pen.save();
        pen.beginPath();
        pen.rect(left, y, width, height);
        pen.clip();
        pen.beginPath();
        for (let x = left - height; x < left + width; x += 8) {
            pen.moveTo(x, y + height);
            pen.lineTo(x + height, y);
        }
        pen.strokeStyle = color;
        pen.globalAlpha = 0.4;
        pen.stroke();
        pen.restore();
    }
}
