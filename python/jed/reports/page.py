"""The frame of a self-contained HTML page. Whatever goes into it as text is escaped."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape

from matplotlib.figure import Figure

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c1e21; background: #fff;
       max-width: 78rem; margin: 1.5rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; overflow-wrap: anywhere }
h2 { font-size: 1.1rem; margin-top: 2.2rem; padding-top: .8rem; border-top: 1px solid #ccc }
img { max-width: 100% }
table { border-collapse: collapse; margin: .8rem 0 }
th, td { text-align: left; vertical-align: top; padding: .15rem 1.2rem .15rem 0 }
thead th { border-bottom: 1px solid #ccc }
tbody th { font-weight: 400; color: #555; white-space: nowrap }
pre { background: #f4f5f7; padding: .7rem; overflow: auto; max-height: 24rem }
"""


def page(title: str, parts: Iterable[str]) -> bytes:
    head = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{STYLE}</style><h1>{escape(title)}</h1>"
    )
    return "\n".join([head, *parts, "</html>\n"]).encode(errors="replace")


def element(tag: str, text: str) -> str:
    return f"<{tag}>{escape(text)}</{tag}>"


def table(rows: Iterable[Sequence[str]], header: Sequence[str] = ()) -> str:
    """The first cell of each row names it."""
    head = "".join(element("th", each) for each in header)
    body = "".join(
        f"<tr>{element('th', first)}{''.join(element('td', each) for each in rest)}</tr>"
        for first, *rest in rows
    )
    return f"<table>{head and f'<thead><tr>{head}</tr></thead>'}<tbody>{body}</tbody></table>"


def image(png: bytes, description: str) -> str:
    data = base64.b64encode(png).decode()
    return f'<p><img alt="{escape(description)}" src="data:image/png;base64,{data}"></p>'


def png_of(figure: Figure) -> bytes:
    with io.BytesIO() as file:
        figure.savefig(file, format="png", dpi=100)
        return file.getvalue()
