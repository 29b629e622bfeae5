"""A document as a complete LaTeX file for pdflatex, with standard packages only."""

from typing import assert_never

from ogive.display import apa
from ogive.display.document import Bullets, Code, Document, Figure, Heading, Paragraph, Part, Span, Table
from ogive.display.tables import text_columns
from ogive.reporting.writers import layout
from ogive.reporting.writers.companions import figure_files
from ogive.reporting.writers.tex import fallbacks, inline, printed_ems

_PREAMBLE = r"""\documentclass[12pt,letterpaper]{article}
\usepackage[margin=1in]{geometry}
\usepackage{iftex,mathptmx,courier,array,booktabs,longtable,graphicx}
\makeatletter
% pdflatex prints a letter that its fonts lack (Cyrillic or Chinese, say) as its code point. To print the
% letter itself, name a font that has it in \setmainfont, and compile with lualatex.
\ifPDFTeX
  \usepackage[T1]{fontenc}
  \newcommand\fallback[3]{\@ifundefined{u8:\detokenize{#1}}{\DeclareUnicodeCharacter{#2}{#3}}{}}
\else
  \usepackage[no-math]{fontspec}
  \setmainfont{TeX Gyre Termes}
  \newcommand\fallback[3]{}
\fi
\DeclareRobustCommand\codepoint[1]{\hspace{0pt}\resizebox{3.3em}{!}{[U+#1]}\hspace{0pt}}
\newcommand\apaheading[5]{\@startsection{#1}{#2}{0pt}{-#3 plus -4pt}{2pt}{\normalsize\bfseries#4}{#5}}
\renewcommand\section{\apaheading{section}{1}{14pt}{\centering}}
\renewcommand\subsection{\apaheading{subsection}{2}{8pt}{}}
\renewcommand\subsubsection{\apaheading{subsubsection}{3}{6pt}{\itshape}}
\renewcommand\ps@plain{\def\@oddhead{\hfil\thepage}\def\@oddfoot{}}
\makeatother
\pagestyle{plain}
\setcounter{secnumdepth}{0}
\setlength\parindent{0pt}
\setlength\parskip{8pt}
\setlength\tabcolsep{4bp}
\setlength\LTpre{16pt}
\setlength\LTpost{0pt}
\renewcommand\arraystretch{1.15}
\AtBeginDocument{\raggedright\frenchspacing\clubpenalty=10000 \widowpenalty=10000 }
% Columns of a given width: text, numbers with their inset from the right, and the two kinds of header.
\newcolumntype{L}[1]{>{\raggedright\arraybackslash\hspace{0pt}}p{#1}}
\newcolumntype{N}[2]{>{\raggedleft\arraybackslash\setlength\rightskip{#2}}p{#1}}
\newcolumntype{H}[1]{>{\raggedright\arraybackslash\hspace{0pt}}b{#1}}
\newcolumntype{C}[1]{>{\centering\arraybackslash\hspace{0pt}}b{#1}}
\newcommand\across[2]{\multicolumn{#1}{@{}L{\textwidth}@{}}{#2}}"""
_SECTIONS = ("section", "subsection", "subsubsection")
_ROLES = {
    "body": "{}",
    "lead": "{}",
    "note": r"{{\footnotesize {}\par}}",
    "reference": r"\hangindent=0.5in {}",
}


def render(document: Document, name: str = "report.tex") -> dict[str, bytes]:
    """The text of the file `name`, under the key "", and the figures that go beside it."""
    files = figure_files(document, name)
    blocks = [rf"{{\centering\large\bfseries {inline(document.title)}\par}}"] if document.title else []
    body = "\n\n".join(filter(None, blocks + [_block(part, files) for part in document.parts]))
    text = "\n".join(
        [_PREAMBLE, *fallbacks(body), "", r"\begin{document}", "", body, "", r"\end{document}", ""]
    )
    return {"": text.encode(), **{file: figure.picture.png() for figure, file in files.items()}}


def _block(part: Part, files: dict[Figure, str]) -> str:
    match part:
        case Heading(text, level):
            return f"\\{_SECTIONS[min(level, len(_SECTIONS)) - 1]}{{{inline(text)}}}"
        case Code(line):
            return _block(Paragraph(Span(line, code=True), "code"), files)
        case Paragraph(text, "code"):
            return rf"{{\footnotesize\ttfamily\leftskip=0.25in {inline(text)}\par}}"
        case Paragraph(text, role):
            return _ROLES[role].format(inline(text))
        case Bullets(texts):
            items = "".join(f"\\item {inline(text)}\n" for text in texts)
            return f"\\begin{{itemize}}\\setlength\\itemsep{{0pt}}\n{items}\\end{{itemize}}" if texts else ""
        case Table():
            return _table(part)
        case Figure():
            return _figure(part, files[part])
        case _:
            assert_never(part)


def _caption(part: Table | Figure) -> list[str]:
    lines = ("textbf", part.label), ("textit", part.title)
    return [rf"\normalsize\{style}{{{inline(text)}}}" for style, text in lines if text]


def _figure(figure: Figure, file: str) -> str:
    width, _ = layout.figure_size(figure.picture.size)
    lines = [*_caption(figure), rf"\includegraphics[width={width:.0f}bp]{{{file}}}"]
    lines += [rf"\footnotesize {inline(apa.note(figure.note))}"] if figure.note else []
    # Not a float, so that it stays with the text that explains it.
    body = "\\par\\smallskip\n".join(lines)
    return f"\\medskip\\begin{{minipage}}{{\\textwidth}}\\raggedright\n{body}\n\\end{{minipage}}\\medskip"


def _table(table: Table) -> str:
    columns, omitted = text_columns(table)
    panels = layout.panels(columns, table.frame.index.nlevels, printed_ems)
    continued = [rf"\normalsize\textbf{{{inline(table.label)}}} (continued)"] if table.label else []
    notes = [rf"\footnotesize {inline(text)}" for text in (apa.note(table.note), omitted) if text]
    return "\n\n".join(
        _panel(panel, continued if k else _caption(table), continued, notes if panel is panels[-1] else [])
        for k, panel in enumerate(panels)
    )


def _panel(panel: layout.Panel, caption: list[str], continued: list[str], notes: list[str]) -> str:
    def across(lines: list[str]) -> list[str]:
        return [rf"\across{{{len(panel.columns)}}}{{{line}}} \\*[2pt]" for line in lines]

    kinds, headers, cells = [], [], []
    for k, column in enumerate(panel.columns):
        width, inset = f"{{{column.width - 2 * layout.PADDING - 0.05:.1f}bp}}", min(column.insets, default=0)
        kinds.append(f"N{width}{{{inset:.1f}bp}}" if column.text.numeric else f"L{width}")
        header = "C" if k and column.text.numeric else "H"
        headers.append(rf"\multicolumn{{1}}{{{header}{width}}}{{{inline(column.text.header)}}}")
        cells.append(
            [
                inline(cell) + (rf"\hspace*{{{own - inset:.1f}bp}}" if cell and own > inset + 0.1 else "")
                for cell, own in zip(column.text.cells, column.insets, strict=True)
            ]
        )
    head = [r"\toprule", " &\n".join(headers) + r" \\", r"\midrule"]
    rows = [" & ".join(row) for row in zip(*cells, strict=True)]
    # A star forbids a page break after the row.
    ends = [r" \\*" if panel.short or not 2 <= k < len(rows) - 3 else r" \\" for k in range(len(rows))]
    return "\n".join(
        [
            rf"{{\fontsize{{{panel.type_size}}}{{{panel.type_size + 2}}}\selectfont",
            rf"\begin{{longtable}}{{{' '.join(kinds)}}}",
            *[*across(caption), *head, r"\endfirsthead"],
            *[*across(continued), *head, r"\endhead"],
            *[r"\bottomrule", r"\endfoot", r"\endlastfoot"],
            *map(str.__add__, rows, ends),
            r"\bottomrule\noalign{\nobreak}",
            *across(notes),
            r"\end{longtable}}",
        ]
    )
