"""Documents as an HTML fragment for a notebook."""

from ogive.display.document import Document
from ogive.display.html import block, element


def render(document: Document) -> str:
    markup = "".join(block(part, embedded=True) for part in document.parts)
    # The classes keep MathJax from reading dollar signs in users' text as formulas.
    return element("div", markup, {"class": "ogive tex2jax_ignore mathjax_ignore"})
