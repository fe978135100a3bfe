/** A canvas that is ready to draw on in CSS pixels, with the theme's colours and a time axis. */
import { HUES, hueIndex } from '../core/colors.js';

const COLOR_NAMES = /** @type {const} */ (
    ['page', 'band', 'line', 'grid', 'text', 'quiet', 'accent', 'bad', 'path', 'running', 'runnable', 'sleeping', 'uninterruptible']);
const KEPT_NAMES = 50000;
/** Where a cut would split what reads as one character. */
const JOINS_PREVIOUS = /^(?:[\udc00-\udfff]|\p{M}|\u200d|\p{Emoji_Modifier})/u;

export const colors = /** @type {Record<typeof COLOR_NAMES[number], string>} */ ({});
/** For tasks, and paler for sampled functions. @type {string[][]} */
let palettes = [];
/** @type {Map<string, number>} */
const nameHues = new Map();
/** @type {Map<string, number>} */
const textWidths = new Map();
let fontFamily = '';

/** A canvas takes plain RGB much faster than other colour spaces. @param {string} color */
function asRgb(color) {
    const context = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext('2d'));
    Object.assign(context, { fillStyle: color }).fillRect(0, 0, 1, 1);
    return `rgb(${context.getImageData(0, 0, 1, 1).data.slice(0, 3)})`;
}

export function readTheme() {
    const style = getComputedStyle(document.body);
    for (const name of COLOR_NAMES)
        colors[name] = style.getPropertyValue(`--${name}`);
    palettes = ['--tone', '--pale-tone'].map(
        tone => Array.from({ length: HUES }, (_, i) => asRgb(`oklch(${style.getPropertyValue(tone)} ${i * 360 / HUES})`)));
    fontFamily = style.fontFamily;
}

/** @param {string} name */
export function colorOf(name, isPale = false) {
    let hue = nameHues.get(name);
    if (hue === undefined) {
        if (nameHues.size === KEPT_NAMES)
            nameHues.clear();
        nameHues.set(name, hue = hueIndex(name));
    }
    return palettes[Number(isPale)][hue];
}

export class Surface {
    /** @param {HTMLElement} element a canvas @param {Span} span the time from its left edge to its right */
    constructor(element, span, width = element.clientWidth, height = element.clientHeight) {
        this.canvas = /** @type {HTMLCanvasElement} */ (element);
        this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext('2d', { alpha: false }));
        this.span = span;
        this.width = width;
        this.height = height;
        this.pixelsPerNs = this.width / (span.to - span.from);
        this.fill = '';
    }

    clear() {
        const { canvas, context } = this;
        const width = Math.round(this.width * devicePixelRatio), height = Math.round(this.height * devicePixelRatio);
        if (canvas.width !== width || canvas.height !== height)
            Object.assign(canvas, { width, height });
        context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
        context.font = `11px ${fontFamily}`;
        context.textBaseline = 'middle';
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
            this.context.fillStyle = this.fill = color;
    }

    /** @param {string} color @param {number} x @param {number} y @param {number} width @param {number} height */
    box(color, x, y, width, height) {
        this.use(color);
        this.context.fillRect(x, y, width, height);
    }

    /** Pixel for pixel. @param {HTMLCanvasElement} canvas @param {number} y */
    image(canvas, y) {
        const scale = devicePixelRatio;
        this.context.drawImage(canvas, 0, Math.round(y * scale) / scale, canvas.width / scale, canvas.height / scale);
    }

    /** @param {number} alpha @param {() => void} draw */
    faintly(alpha, draw) {
        this.context.globalAlpha = alpha;
        draw();
        this.context.globalAlpha = 1;
    }

    /** @param {string} text */
    widthOf(text) {
        let width = textWidths.get(text);
        if (width === undefined) {
            if (textWidths.size === KEPT_NAMES)
                textWidths.clear();
            textWidths.set(text, width = this.context.measureText(text).width);
        }
        return width;
    }

    /** Cut to `room`, and left out if too little of it would remain.
     * @param {string} color @param {string} text @param {number} x @param {number} y */
    text(color, text, x, y, room = Infinity) {
        let width = this.widthOf(text);
        for (let length = text.length; width > room; width = this.widthOf(text)) {
            length = Math.min(length - 1, Math.floor(length * room / width));
            while (length > 0 && (JOINS_PREVIOUS.test(text.slice(length, length + 2)) || text[length - 1] === '\u200d'))
                length--;
            if (!(length >= 2))
                return 0;
            text = text.slice(0, length) + '…';
        }
        this.use(color);
        this.context.fillText(text, x, y);
        return width;
    }

    /** @param {string} color @param {[number, number][]} corners */
    polygon(color, corners) {
        this.use(color);
        this.context.beginPath();
        corners.forEach(([x, y]) => this.context.lineTo(x, y));
        this.context.fill();
    }

    /** @param {string} color @param {number} left @param {number} y @param {number} width @param {number} height */
    hatch(color, left, y, width, height) {
        const { context } = this;
        this.faintly(width < 4 ? 0.5 : 0.12, () => this.box(color, left, y, width, height));
        if (width < 4)
            return;
        context.save();
        context.beginPath();
        context.rect(left, y, width, height);
        context.clip();
        context.beginPath();
        for (let x = left - height; x < left + width; x += 8) {
            context.moveTo(x, y + height);
            context.lineTo(x + height, y);
        }
        context.strokeStyle = color;
        context.globalAlpha = 0.4;
        context.stroke();
        context.restore();
    }
}
