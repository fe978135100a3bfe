"""A bar chart as plain SVG, with a panel for each measure."""

from collections.abc import Mapping
from html import escape

WIDTH, MARGIN, LABEL_WIDTH, VALUE_WIDTH = 760, 16, 130, 62
PANELS_IN_A_ROW, TITLE_HEIGHT, BAR_PITCH, BAR_HEIGHT = 2, 34, 24, 16
INK, ACCENT, MUTED = "#1f2328", "#0969da", "#9aa4ae"


def _text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(content)}</text>'


def _panel(title: str, bars: Mapping[str, float], accented: str, unit: str, scale: float) -> list[str]:
    shapes = [_text(0, 16, title, ' font-weight="bold"')]
    for index, (name, value) in enumerate(bars.items()):
        top, length = TITLE_HEIGHT + index * BAR_PITCH - 6, max(1, scale * value)
        colour, baseline = ACCENT if name == accented else MUTED, top + BAR_HEIGHT - 3
        shapes += [
            _text(0, baseline, name),
            f'<rect x="{LABEL_WIDTH}" y="{top}" width="{length:.0f}" height="{BAR_HEIGHT}" fill="{colour}"/>',
            _text(LABEL_WIDTH + length + 5, baseline, f"{value:.1f} {unit}"),
        ]
    return shapes


def bar_chart(panels: Mapping[str, Mapping[str, float]], accented: str, unit: str) -> str:
    """All panels have one scale, from zero."""
    panel_width = (WIDTH - MARGIN) // PANELS_IN_A_ROW
    scale = (panel_width - MARGIN - LABEL_WIDTH - VALUE_WIDTH) / max(max(bars.values()) for bars in panels.values())
    shapes, top, height = [], 0, MARGIN
    for index, (title, bars) in enumerate(panels.items()):
        column = index % PANELS_IN_A_ROW
        top = top if column else height
        height = max(height, top + TITLE_HEIGHT + BAR_PITCH * len(bars) + MARGIN // 2)
        place = f'<g transform="translate({MARGIN + column * panel_width} {top})">'
        shapes += [place, *_panel(title, bars, accented, unit, scale), "</g>"]
    style = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" {style}>'
    return "\n".join([head, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>", ""])
