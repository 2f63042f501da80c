"""Small inline-SVG charts. They hold no style and no script: `stylesheet()` colours them by class."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

from shortrein.core.rates import Rate
from shortrein.lab import svg
from shortrein.lab.svg import Formatter, element, label, number, percent, tip


class Point(NamedTuple):
    """A value, if there is one, and the interval around it, if it has one."""

    label: str
    value: float | None
    interval: tuple[float, float] | None = None

    @classmethod
    def of(cls, name: str, rate: Rate) -> "Point":
        return cls(name, rate.value, rate.interval if rate.total else None)

    @property
    def extent(self) -> tuple[float, ...]:
        return (0, self.value or 0, *(self.interval or ()))

    def told(self, show: Formatter) -> str:
        if self.value is None:
            return f"{self.label}: no data"
        around = f" ({show(self.interval[0])} to {show(self.interval[1])})" if self.interval else ""
        return f"{self.label}: {show(self.value)}{around}"


def stylesheet() -> str:
    return files(__package__).joinpath("charts.css").read_text(encoding="utf-8")


def stacked_bars(
    title: str, labels: Sequence[str], series: Mapping[str, Sequence[float]], show: Formatter = number
) -> Markup:
    """One bar for each label, such as a day. Each series has one value for each label."""
    totals = [sum(column) for column in zip(*series.values(), strict=True)]
    if not any(totals):
        return svg.nothing_to_show(title)
    frame = svg.Frame(labels, max(totals), whole_numbers=all(isinstance(total, int) for total in totals))
    marks, facts, width = frame.axes(show), [], min(frame.slot * 0.72, 56)
    for at, when in enumerate(labels):
        base = 0.0
        for position, (name, values) in enumerate(series.items()):
            if values[at] > 0:
                facts.append(f"{when}, {name}: {show(values[at])}")
                top, bottom = frame.y(base + values[at]), frame.y(base)
                box = {"x": frame.x(at) - width / 2, "y": top, "width": width, "height": bottom - top}
                marks.append(element("rect", tip(facts[-1]), css=svg.series_class(position), **box))
                base += values[at]
    return svg.figure(title, marks, facts, svg.HEIGHT, svg.legend(list(series)))


def line(title: str, points: Sequence[Point], show: Formatter = percent) -> Markup:
    """A line with its interval as a band. A point without a value leaves a gap."""
    if all(point.value is None for point in points):
        return svg.nothing_to_show(title)
    values = [value for point in points for value in point.extent]
    frame = svg.Frame([point.label for point in points], max(values), min(values))
    marks = frame.axes(show)
    for missing, run in groupby(enumerate(points), key=lambda placed: placed[1].value is None):
        if not missing:
            marks += _stretch(frame, list(run), show)
    return svg.figure(title, marks, (point.told(show) for point in points), svg.HEIGHT)


def _stretch(frame: svg.Frame, run: Sequence[tuple[int, Point]], show: Formatter) -> list[Markup]:
    def corners(values: Sequence[tuple[int, float]]) -> str:
        return " ".join(f"{frame.x(at):.1f},{frame.y(value):.1f}" for at, value in values)

    middle = [(at, point.value or 0) for at, point in run]
    lower = [(at, point.interval[0]) for at, point in run if point.interval]
    upper = [(at, point.interval[1]) for at, point in run if point.interval]
    dots = [
        element("circle", tip(point.told(show)), cx=frame.x(at), cy=frame.y(point.value or 0), r=3, css="dot")
        for at, point in run
    ]
    band = element("polygon", points=corners(lower + upper[::-1]), css="band")
    return [band, element("polyline", points=corners(middle), css="line"), *dots]


def bars(title: str, points: Sequence[Point], show: Formatter = number, mark: float | None = None) -> Markup:
    """Horizontal bars with whiskers for intervals. `mark` draws a line to compare them with."""
    if not points:
        return svg.nothing_to_show(title)
    names = [svg.shorten(point.label, 36) for point in points]
    left, height = max(map(len, names)) * svg.CHARACTER + 14, 26 * len(points) + 4
    scale = (svg.WIDTH - left - 72) / (max(mark or 0, *(max(point.extent) for point in points)) or 1)
    marks = []
    for at, (name, point) in enumerate(zip(names, points, strict=True)):
        y, length = 26 * at + 15, max(point.value or 0, 0) * scale
        box = {"x": left, "y": y - 9, "width": length, "height": 18, "rx": 2}
        marks.append(label(name, left - 8, y + 4, "end", "name"))
        marks.append(element("rect", tip(point.told(show)), css="series-0", **box))
        if point.interval:
            low, high = (left + max(end, 0) * scale for end in point.interval)
            marks.append(element("line", x1=low, x2=high, y1=y, y2=y, css="whisker"))
        figure = "no data" if point.value is None else show(point.value)
        marks.append(label(figure, svg.WIDTH - 2, y + 4, "end", "name"))
    if mark is not None:
        x = left + mark * scale
        marks.append(element("line", tip(show(mark)), x1=x, x2=x, y1=0, y2=height, css="mark"))
    return svg.figure(title, marks, (point.told(show) for point in points), height)


def matrix(title: str, counts: Mapping[str, Mapping[str, int]]) -> Markup:
    """Counts by row and column, such as the right category and the chosen one."""
    highest = max((count for row in counts.values() for count in row.values()), default=0)
    if not highest:
        return svg.nothing_to_show(title)
    seen = dict.fromkeys(name for row in counts.values() for name in row)
    columns = [name for name in counts if name in seen] + [name for name in seen if name not in counts]
    left = min(max(map(len, counts)), 24) * svg.CHARACTER + 14
    width = min((svg.WIDTH - left - 60) / len(columns), 110)
    slanted = (max(map(len, columns)) + 1) * svg.CHARACTER > width
    top = min(max(map(len, columns)), 24) * svg.CHARACTER * 0.7 + 18 if slanted else 24
    marks = [_heading(name, left + (at + 0.5) * width, top - 8, slanted) for at, name in enumerate(columns)]
    facts = []
    for row, (name, cells) in enumerate(counts.items()):
        y = top + 30 * row
        marks.append(label(svg.shorten(name, 24), left - 8, y + 18, "end", "name"))
        for at, column in enumerate(columns):
            count, x = cells.get(column, 0), left + at * width
            fact, heat = f"{name}, {column}: {count:,}", f"heat-{-(-4 * count // highest)}"
            marks.append(element("rect", tip(fact), x=x, y=y, width=width - 2, height=28, rx=2, css=heat))
            if count:
                facts.append(fact)
                marks.append(label(f"{count:,}", x + width / 2 - 1, y + 18, css="name"))
    return svg.figure(title, marks, facts, top + 30 * len(counts))


def _heading(name: str, x: float, y: float, slanted: bool) -> Markup:
    if not slanted:
        return label(name, x, y)
    return element("text", svg.shorten(name, 24), x=x, y=y, transform=f"rotate(-42 {x:.1f} {y:.1f})")
