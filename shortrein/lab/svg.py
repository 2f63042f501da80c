"""The parts that charts share: escaped elements, a frame, axes and a legend."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from shortrein.core.text import printable

WIDTH, HEIGHT = 640, 220
LEFT, RIGHT, TOP, BOTTOM = 52, WIDTH - 12, 12, HEIGHT - 26
CHARACTER = 6.6
"""About how wide a character of a label is."""

Formatter = Callable[[float], str]


def percent(value: float) -> str:
    return f"{round(value * 100, 1):g}%"


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def element(name: str, *children: str, css: str = "", **attributes: str | float) -> Markup:
    """Children and attribute values are escaped, unless they are `Markup` already."""
    named = {key.replace("_", "-"): value for key, value in attributes.items()}
    if css:
        named["class"] = css
    written = Markup().join(
        Markup(' {}="{}"').format(key, value if isinstance(value, str) else f"{value:.5g}")
        for key, value in named.items()
    )
    inside = Markup().join(child if isinstance(child, Markup) else printable(child) for child in children)
    return Markup("<{0}{1}>{2}</{0}>").format(name, written, inside)


def tip(words: str) -> Markup:
    return element("title", words)


def label(words: str, x: float, y: float, anchor: str = "middle", css: str = "") -> Markup:
    return element("text", words, x=x, y=y, text_anchor=anchor, css=css)


def shorten(words: str, limit: int) -> str:
    return words if len(words) <= limit else f"{words[: limit - 1]}…"


def figure(
    title: str, marks: Iterable[Markup], facts: Iterable[str], height: float, *after: Markup
) -> Markup:
    """`facts` say in words what the marks show, for a screen reader."""
    drawing = element(
        "svg",
        element("desc", "; ".join(facts)),
        *marks,
        viewBox=f"0 0 {WIDTH} {height:g}",
        role="img",
        aria_label=title,
    )
    return element("figure", element("figcaption", title), drawing, *after, css="chart")


def nothing_to_show(title: str) -> Markup:
    return element("figure", element("figcaption", title), element("p", "No data yet."), css="chart")


def series_class(position: int) -> str:
    return f"series-{position % 8}"


def legend(names: Sequence[str]) -> Markup:
    keys = (element("li", name, css=series_class(position)) for position, name in enumerate(names))
    return element("ul", *keys, css="legend")


@dataclass(frozen=True)
class Frame:
    """A plot with one slot for each label along the bottom, and a scale of values that includes zero."""

    labels: Sequence[str]
    highest: float
    lowest: float = 0
    whole_numbers: bool = False

    @property
    def step(self) -> float:
        """The round distance between grid lines."""
        rough = (self.highest - self.lowest or 1) / 4
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor >= rough)
        return max(step, 1) if self.whole_numbers else step

    @property
    def ticks(self) -> list[float]:
        first, last = math.floor(self.lowest / self.step), math.ceil(self.highest / self.step - 1e-9)
        return [self.step * count for count in range(first, max(last, first + 1) + 1)]

    @property
    def slot(self) -> float:
        return (RIGHT - LEFT) / len(self.labels)

    def x(self, position: int) -> float:
        return LEFT + (position + 0.5) * self.slot

    def y(self, value: float) -> float:
        first, *_, last = self.ticks
        return BOTTOM - (BOTTOM - TOP) * (value - first) / (last - first)

    def axes(self, show: Formatter) -> list[Markup]:
        marks = []
        for value in self.ticks:
            marks.append(element("line", x1=LEFT, x2=RIGHT, y1=self.y(value), y2=self.y(value), css="grid"))
            marks.append(label(show(value), LEFT - 6, self.y(value) + 4, "end"))
        names = [shorten(name, 16) for name in self.labels]
        every = math.ceil((max(map(len, names)) + 2) * CHARACTER / self.slot)
        return marks + [label(names[at], self.x(at), HEIGHT - 8) for at in range(0, len(names), every)]
