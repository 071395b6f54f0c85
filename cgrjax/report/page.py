"""One offline HTML file from a `Page`. All text is escaped here and nowhere else, so no text can be markup."""

import base64
import json
from collections.abc import Callable, Iterable, Sequence
from html import escape
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple, ParamSpec

import numpy as np

from cgrjax.io.files import open_output
from cgrjax.io.run import REPORT, Run

MOST_ROWS = 100
LONGEST_CELL = 240
HERE = Path(__file__).parent
POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
"""The browser itself then refuses any network request."""
MARKS = {"good": "✓", "doubt": "!", "note": "i"}

Spec = dict[str, Any]
"""A Plotly figure, {"data": traces, "layout": layout}, which may hold NumPy arrays. A newline breaks a line."""
Arguments = ParamSpec("Arguments")


class Check(NamedTuple):
    """One reason to trust the answer, or to doubt it."""

    mark: Literal["good", "doubt", "note"]
    text: str

    @classmethod
    def of(cls, good: Any, text: str) -> "Check":
        return cls("good" if good else "doubt", text)


class Figure(NamedTuple):
    title: str
    caption: str
    views: dict[str, Spec]
    """Several become buttons."""
    wide: bool = False


class Table(NamedTuple):
    title: str
    caption: str
    header: Sequence[str]
    rows: Iterable[Sequence[Any]]
    total: int
    """How many rows there are. The page shows the first MOST_ROWS, and leaves out a table that has none."""
    file: str
    """Where all of them are."""


Panel = Figure | Table | None


class Page(NamedTuple):
    answer: str
    facts: dict[str, str]
    """{what: its number}"""
    checks: list[Check]
    panels: list[Panel]


def write_report(
    run: Run, folder: Path, describe: Callable[Arguments, Page], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> None:
    """Write the page that `describe` makes of the arguments, and book its time."""
    run.lap("write")
    before, after = _html(describe(*args, **kwargs), run)
    plotly = find_spec("plotly")  # only its script is needed, and importing it takes longer than all the rest
    assert plotly and plotly.origin, "plotly is not installed"
    script = Path(plotly.origin).with_name("package_data") / "plotly.min.js"
    with open_output(folder / REPORT) as stream:
        stream.writelines([before.encode(errors="replace"), script.read_bytes(), after.encode(errors="replace")])
    run.lap("report")


def shorten(text: str, length: int) -> str:
    """Keep both ends, since names often differ only in their last letters.

    >>> shorten("Saccharomyces_cerevisiae_12", 12)
    'Sacchar…e_12'
    """
    return text if len(text) <= length else f"{text[: length - length // 3 - 1]}…{text[-(length // 3) :]}"


def _html(page: Page, run: Run) -> tuple[str, str]:
    """The text before Plotly's script, and the text after it."""
    names = [path.name for path in run.inputs]
    source = ", ".join(names[:2]) + f" and {len(names) - 2:,} more" * (len(names) > 2)
    facts = "".join(f"<div><dd>{_text(x)}</dd><dt>{_text(name)}</dt></div>" for name, x in page.facts.items())
    checks = "".join(f'<li class="{mark}"><b>{MARKS[mark]}</b>{escape(text)}</li>' for mark, text in page.checks)
    panels = "\n".join(_figure(p) if isinstance(p, Figure) else _table(p) for p in page.panels if p)
    settings = "; ".join(f"{name} = {value}" for name, value in run.settings.items() if value is not None)
    before = f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}"><link rel="icon" href="data:,">
<title>{_text(page.answer)}</title><style>{(HERE / "page.css").read_text(encoding="utf-8")}</style></head>
<body><header><p class="source"><b>cgrjax {run.command}</b>{_text(source)}</p><h1>{_text(page.answer)}</h1></header>
<section class="verdict"><dl>{facts}</dl><div><h2>How far to trust it</h2><ul>{checks}</ul></div></section>
<main>{panels}</main>
<footer><p>Settings: {escape(settings)}. The same folder holds the tables, and run.json with versions and checksums.</p>
</footer><script>"""
    return before, f"</script><script>{(HERE / 'page.js').read_text(encoding='utf-8')}</script></body></html>\n"


def _figure(figure: Figure) -> str:
    # Plotly reads tags in its text, and turns these entities back into characters. They also keep `</script>` out.
    specs = escape(json.dumps(list(figure.views.values()), ensure_ascii=False, default=_typed_array), quote=False)
    views = "".join(f"<button>{_text(shorten(name, 40))}</button>" for name in figure.views) * (len(figure.views) > 1)
    return (
        f'<figure class="{"wide" * figure.wide}"><div class="top"><h2>{_text(figure.title)}</h2>'
        '<button class="save" value="svg">Save SVG</button><button class="save" value="png">PNG</button></div>'
        f'<figcaption>{escape(figure.caption)}</figcaption><nav>{views}</nav><div class="plot"></div>'
        f'<script type="application/json">{specs}</script></figure>'
    )


def _table(table: Table) -> str:
    if not (rows := list(islice(table.rows, MOST_ROWS))):
        return ""
    numeric = [any(isinstance(cell, int | float) for cell in column) for column in zip(*rows, strict=True)]

    def line(tag: str, cells: Iterable[Any]) -> str:
        starts = (f'<{tag} class="number">' if right else f"<{tag}>" for right in numeric)
        return "<tr>" + "".join(f"{start}{_text(x)}</{tag}>" for start, x in zip(starts, cells, strict=True)) + "</tr>"

    rest = f" These are the first {len(rows)} of {table.total:,}; see {table.file}." * (table.total > len(rows))
    return (
        f'<section class="wide"><h2>{_text(table.title)}</h2><p>{escape(table.caption + rest)}</p>'
        f'<div class="scroll" tabindex="0"><table><thead>{line("th", table.header)}</thead>'
        f"<tbody>{''.join(line('td', row) for row in rows)}</tbody></table></div></section>"
    )


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else escape(shorten(value, LONGEST_CELL))


def _typed_array(array: np.ndarray) -> dict[str, str]:
    """Plotly's compact form of an array."""
    kind = "u1" if array.dtype == np.uint8 else "f4" if array.dtype.kind == "f" else "f8"
    content = base64.b64encode(array.astype(f"<{kind}").tobytes()).decode()
    return {"dtype": kind, "shape": ",".join(map(str, array.shape)), "bdata": content}
