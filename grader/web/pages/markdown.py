"""A lab's Markdown as HTML, with its mathematics as MathML. HTML in the source stays text."""

import html
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin

from grader.web.pages.listing import highlight

_BREAK_BEFORE = set("=<>≤≥≈←→+\N{MINUS SIGN}")
_QUADS = ("1em", "2em")


def _mathml(latex: str, options: dict[str, Any]) -> str:
    try:
        # It knows the environment `aligned` only by another name.
        known = latex.replace("{aligned}", "{align*}")
        formula = convert_to_element(known, display="block" if options["display_mode"] else "inline")
    except Exception:  # Its errors share no base class, and one bad formula must not cost the whole handout.
        return f"<code>{escape(latex)}</code>"
    for element in formula.iter():
        # It writes characters as references. Its own serialiser mends that by unescaping everything, tags included.
        element.text = element.text and html.unescape(element.text)
        element.attrib = {k: html.unescape(v) for k, v in element.attrib.items() if k not in ("href", "style")}
        if element.tag == "mi" and len(element.text or "") > 1:
            element.set("class", "named")  # Such as "log", which would touch its argument.
    formula[:] = _breakable([part for row in formula for part in (row if row.tag == "mrow" else [row])])
    if options["display_mode"]:
        formula.set("tabindex", "0")
    return ElementTree.tostring(formula, encoding="unicode")


def _breakable(parts: list[ElementTree.Element]) -> list[ElementTree.Element]:
    """Groups a formula into equations, and those into terms, since Chrome breaks no line of mathematics by itself."""
    equations: list[ElementTree.Element] = []
    depth = 0
    for previous, part in zip([None, *parts], parts, strict=False):
        operator = part.text if part.tag == "mo" else None
        if previous is None or (depth == 0 and previous.get("width") in _QUADS):
            equations.append(ElementTree.Element("mrow", {"class": "equation"}))
            ElementTree.SubElement(equations[-1], "mrow")
        elif depth == 0 and operator in _BREAK_BEFORE and previous.text not in _BREAK_BEFORE:
            part.set("form", "infix")  # At the start of a row it would be spaced as a sign.
            ElementTree.SubElement(equations[-1], "mrow")
        equations[-1][-1].append(part)
        depth += (operator in ("(", "[", "{")) - (operator in (")", "]", "}"))
    return equations


def _code(text: str, language: str, _attributes: str) -> str:
    return "\n".join(highlight(text)) if language in ("python", "py") else ""


_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "highlight": _code})
    .enable(["table", "strikethrough"])
    .use(dollarmath_plugin, renderer=_mathml, allow_labels=False, allow_digits=False, double_inline=True)
)


@lru_cache(maxsize=256)
def render_markdown(text: str) -> Markup:
    """The page has its own title, so a title at the top is left out and no heading is above the second level."""
    tokens = _MARKDOWN.parse(text)
    if tokens and tokens[0].tag == "h1":
        del tokens[:3]
    for token in tokens:
        if token.tag == "h1":
            token.tag = "h2"
        # A column's alignment comes as an inline style, which the pages' policy forbids.
        if style := token.attrs.pop("style", None):
            token.attrSet("class", str(style).removeprefix("text-align:"))
    rendered = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
    # What scrolls sideways must be within the keyboard's reach.
    return Markup(rendered.replace("<pre>", '<pre tabindex="0">').replace("<table>", '<table tabindex="0">'))
