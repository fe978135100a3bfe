/** Telling a click from a drag. Points are relative to the element, as it was when the button went down. */

/** @typedef {{ x: number, y: number }} Point */
/** @typedef {{ move?: (point: Point) => void, drop?: () => void, click?: () => void }} Gesture */

const CLICK_SLACK_PX = 3;

/** @param {HTMLElement} element @param {(start: Point, event: PointerEvent) => Gesture} begin */
export function onDrag(element, begin) {
    element.addEventListener('pointerdown', down => {
        if (down.button > 1)
            return;
        const { left, top } = element.getBoundingClientRect(), listening = new AbortController();
        const gesture = begin({ x: down.clientX - left, y: down.clientY - top }, down), { signal } = listening;
        let hasMoved = false;
        element.setPointerCapture(down.pointerId);
        element.addEventListener('pointermove', ({ clientX, clientY }) => {
            hasMoved ||= Math.hypot(clientX - down.clientX, clientY - down.clientY) > CLICK_SLACK_PX;
            if (hasMoved)
                gesture.move?.({ x: clientX - left, y: clientY - top });
        }, { signal });
        element.addEventListener('pointerup', () => hasMoved || gesture.click?.(), { signal });
        element.addEventListener('lostpointercapture', () => {
            listening.abort();
            if (hasMoved)
                gesture.drop?.();
        }, { signal });
    });
}
