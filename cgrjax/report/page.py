"""One offline HTML file from a `Page`. Everything that is handed in is plain text, and is escaped here."""

import base64
import json
import re
from collections.abc import Callable, Iterable, Sequence
from html import escape
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, NamedTuple, ParamSpec

import numpy as np

from cgrjax.io.files import open_output
from cgrjax.io.run import REPORT, Run
from cgrjax.report.explorer import Explored, Explorer, explore
from cgrjax.report.figures import Spec
from cgrjax.report.sheets import Sheet, pack_sheets
from cgrjax.report.wording import TERMS, listed, shorten
from cgrjax.results import Table

HERE = Path(__file__).parent
SCRIPTS = ("figures.js", "tables.js", "explorer.js", "views.js", "page.js")
POLICY = "default-src 'none'; script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data: blob:"
"""The browser itself then refuses any network request."""
MARKS = {"good": "✓", "doubt": "!", "note": "i"}
LONGEST_TEXT = 240
MOST_BUTTONS = 4

_TERM = re.compile(rf"\b({'|'.join(TERMS)})\b", re.IGNORECASE)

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
    """The reader switches between them."""
    wide: bool = False


class Listing(NamedTuple):
    """A table that can be searched, sorted and downloaded. A page leaves out one that has no rows."""

    title: str
    caption: str
    table: Table
    selects: str = ""
    """A column of the table of sequences. A click on a row's first cell selects the sequences with that value."""
    as_given: bool = False
    """Whether the headings are the user's own names, and must not be reworded."""


Panel = Figure | Listing | Explorer | None


class Page(NamedTuple):
    answer: str
    facts: dict[str, str]
    """{what: its number}"""
    checks: list[Check]
    panels: list[Panel]


def write_report(
    run: Run, folder: Path, describe: Callable[Arguments, Page], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> None:
    """Write the page that `describe` makes of the arguments, with the run's metadata, and book its time."""
    run.lap("write")
    page = describe(*args, **kwargs)
    scripts = "\n".join((HERE / name).read_text(encoding="utf-8") for name in SCRIPTS)
    parts = [
        _head(page).encode(errors="replace"),
        _body(page, run).encode(errors="replace"),
        b"<script>",
        _installed("plotly", "package_data/plotly.min.js"),
        b'</script><script type="module">import DataTable from "data:text/javascript;base64,',
        base64.b64encode(_installed("itables", "html/dt_bundle.js")),
        f'";\n{scripts}</script></body></html>\n'.encode(),
    ]
    with open_output(folder / REPORT) as stream:
        stream.writelines(parts)
    run.lap("report")


def _installed(package: str, file: str) -> bytes:
    """A package's file. Importing the package would take longer than all the rest."""
    found = find_spec(package)
    if not found or not found.origin:
        raise ModuleNotFoundError(f"the report needs {package}; install it with pip", name=package)
    return (Path(found.origin).parent / file).read_bytes()


def _head(page: Page) -> str:
    styles = _installed("itables", "html/dt_bundle.css").decode() + (HERE / "page.css").read_text(encoding="utf-8")
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}"><link rel="icon" href="data:,">
<title>{_text(page.answer)}</title><style>{styles}</style></head>
"""


def _body(page: Page, run: Run) -> str:
    source = escape(listed([path.name for path in run.inputs], 2))
    facts = "".join(f"<div><dd>{_text(x)}</dd><dt>{_text(name)}</dt></div>" for name, x in page.facts.items())
    checks = "".join(f'<li class="{mark}"><b>{MARKS[mark]}</b>{_prose(text)}</li>' for mark, text in page.checks)
    panels, cells = _panels(page.panels, run)
    given = {name: value for name, value in run.settings.items() if value is not None}
    settings = "; ".join(f"{name} = {shorten(str(value), 4 * LONGEST_TEXT)}" for name, value in given.items())
    return f"""<body><header><p class="source"><b>cgrjax {run.command}</b>{source}</p><h1>{_text(page.answer)}</h1>
</header><section class="verdict"><dl>{facts}</dl><div><h2>How far to trust it</h2><ul>{checks}</ul></div></section>
<noscript>The tables and figures need JavaScript. Save this file, and open it in a browser.</noscript>
<main>{panels}{_glossary(checks + panels)}</main>
<footer><p>Settings: {escape(settings)}.</p></footer>
<script id="cells" type="application/json">{json.dumps(cells)}</script>"""


def _panels(panels: Sequence[Panel], run: Run) -> tuple[str, dict[str, str]]:
    """Their HTML, and the packed cells of their tables, in the same order."""
    shown = [panel for panel in panels if panel and not (isinstance(panel, Listing) and not panel.table)]
    explored = [explore(panel, run.metadata) for panel in shown if isinstance(panel, Explorer)]
    tables = [panel for panel in shown if not isinstance(panel, Figure)]
    sheets = [Sheet.of(p.table, as_given=p.as_given) if isinstance(p, Listing) else explored[0].sheet for p in tables]
    cells, most_rows = pack_sheets(sheets)
    parts = []
    for panel in shown:
        if isinstance(panel, Figure):
            parts.append(_figure(panel.title, panel.caption, list(panel.views.values()), panel.views, wide=panel.wide))
        elif isinstance(panel, Listing):
            parts.append(_listing(panel, most_rows))
        else:
            parts.append(_explorer(panel, explored[0], most_rows))
    return "\n".join(parts), cells


def _figure(title: str, caption: str, spec: Any, views: Iterable[str], *, wide: bool, kind: str = "fixed") -> str:
    names = [escape(shorten(name, 60)) for name in views]
    if len(names) > MOST_BUTTONS:
        options = "".join(f"<option>{name}</option>" for name in names)
        switch = f"<label>Show <select>{options}</select></label>"
    else:
        switch = "".join(f"<button>{name}</button>" for name in names) if len(names) > 1 else ""
    return (
        f'<figure class="{kind} {"wide" if wide else ""}"><div class="top"><h2>{_text(title)}</h2>'
        '<button class="save" value="svg">Save SVG</button><button class="save" value="png">PNG</button></div>'
        f'<figcaption>{_prose(caption)}</figcaption><nav>{switch}</nav><div class="legend"></div>'
        f'<div class="frame"><div class="plot"></div></div>{_json(spec)}</figure>'
    )


def _listing(listing: Listing, most_rows: int) -> str:
    caption = listing.caption
    if len(listing.table) > most_rows:
        caption += f" The page has room for the first {most_rows:,} of {len(listing.table):,} rows."
    return _table(listing.title, caption, f'data-selects="{escape(listing.selects)}"')


def _table(title: str, caption: str, attributes: str, above: str = "") -> str:
    return (
        f'<section class="sheet wide" {attributes}><div class="top"><h2>{_text(title)}</h2>'
        f'<button class="save">Download TSV</button></div><p>{_prose(caption)}</p>{above}<table></table></section>'
    )


def _explorer(explorer: Explorer, explored: Explored, most_rows: int) -> str:
    caption = explorer.caption
    if (total := len(explored.sheet.order)) > most_rows:
        caption += (
            f" The page has room for {most_rows:,} of the {total:,} sequences: those at the top, those that are drawn, "
            "and a random sample. The counts in the linked figures are of these."
        )
    table = _table("The sequences", caption, 'id="sequences"', '<div class="legend"></div>')
    linked = "".join(
        _figure(own.title, own.caption, own.spec, own.views, wide=own.wide, kind="linked") for own in explored.figures
    )
    return f"""{table}<section id="controls" class="wide"><nav>
<label>Level <select id="level"></select></label><label>Colour by <select id="colouring"></select></label></nav>
<p id="remark"></p><div class="legend"></div>{_json(explored.settings)}</section>{linked}
<aside id="selection" hidden><span role="status"></span><a href="#sequences">Table</a><button>Clear</button></aside>"""


def _glossary(html: str) -> str:
    used = [(term, meaning) for term, meaning in TERMS.items() if f'href="#{_anchor(term)}"' in html]
    entries = "".join(f'<dt id="{_anchor(term)}">{term}</dt><dd>{escape(meaning)}</dd>' for term, meaning in used)
    return f'<section class="terms wide"><h2>Terms</h2><dl>{entries}</dl></section>' if used else ""


def _anchor(term: str) -> str:
    return "term-" + term.lower().replace(" ", "-")


def _prose(text: str) -> str:
    """With a link from each term's first use to its meaning."""
    seen = set()

    def link(found: re.Match[str]) -> str:
        anchor = _anchor(found[0])
        first = anchor not in seen
        seen.add(anchor)
        return f'<a class="term" href="#{anchor}">{found[0]}</a>' if first else found[0]

    return _TERM.sub(link, escape(text))


def _text(text: str) -> str:
    return escape(shorten(text, LONGEST_TEXT))


def _json(content: Any) -> str:
    """Without a `<`, no text can end the script."""
    text = json.dumps(content, separators=(",", ":"), default=_typed_array).replace("<", "\\u003c")
    return f'<script type="application/json">{text}</script>'


def _typed_array(array: np.ndarray) -> dict[str, str]:
    """Plotly's compact form of an array."""
    kind = "u1" if array.dtype == np.uint8 else "f4" if array.dtype.kind == "f" else "f8"
    content = base64.b64encode(array.astype(f"<{kind}").tobytes()).decode()
    return {"dtype": kind, "shape": ",".join(map(str, array.shape)), "bdata": content}
