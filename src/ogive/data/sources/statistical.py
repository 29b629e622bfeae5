"""SPSS, Stata and SAS files, with their own missing codes and variable labels."""

import io
import re
import warnings
from dataclasses import replace
from typing import Any

from ogive.data.columns import Sheet
from ogive.data.labels import parse, shown
from ogive.data.limits import check_cells
from ogive.data.responses import Label
from ogive.display.text import listing
from ogive.errors import DataError

_SIGNATURES = {
    ("SPSS", "read_sav"): rb"\$FL[23]",
    ("Stata", "read_dta"): rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    ("SAS", "read_sas7bdat"): rb"\0{12}\xc2\xea\x81\x60",
    ("SAS", "read_xport"): rb"HEADER RECORD\*{7}LIB",
}
_NO_ANSWER = re.compile(
    r"[\W\d]*(do(n.?t| not) know|dk|refus(ed|al)|(not |in)applicable|does not apply|n/?a|missing|no answer"
    r"|no response|not (asked|answered|reached|administered)|omitted|skipped|prefer not to \w+)\s*([/(.].*)?",
    re.IGNORECASE,
)


def package_of(content: bytes) -> tuple[str, str] | None:
    """The program that wrote `content` and pyreadstat's reader for it, if it is one of these."""
    return next((package for package, start in _SIGNATURES.items() if re.match(start, content)), None)


def read_statistical(content: bytes, name: str, package: tuple[str, str]) -> Sheet:
    import pyreadstat

    from ogive.data.sources.frames import from_pandas, whole_numbers

    program, reader = package[0], getattr(pyreadstat, package[1])
    try:
        # Only `user_missing` reveals the declared codes, and only without it are they emptied.
        extra = {"user_missing": True} if program == "SPSS" else {}
        with warnings.catch_warnings(action="error", category=UserWarning):  # Such as for repeated names.
            _, about = reader(io.BytesIO(content), metadataonly=True, **extra)
        check_cells(about.number_rows or 0, about.number_columns, name)
        frame, _ = reader(io.BytesIO(content), disable_datetime_conversion=True)
    except DataError:
        raise
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        LookupError,
        UserWarning,
    ) as error:
        raise DataError(
            f"{name} cannot be read as a file from {program} ({error}). Save it again."
        ) from error
    columns = tuple(replace(c, values=whole_numbers(c.values)) for c in from_pandas(frame).columns)
    wording = {column: label for column, label in about.column_names_to_labels.items() if label}
    codes = dict.fromkeys(_span(span) for spans in about.missing_ranges.values() for span in spans)
    notes = (
        (f"Codes that the file declares missing are read as no answer: {listing(codes)}.",) if codes else ()
    )
    named = about.variable_value_labels
    non_answers = {column: _non_answers(labels) for column, labels in named.items()}
    return Sheet(columns, wording=wording, notes=notes, non_answers=non_answers, value_labels=named)


def _non_answers(labels: dict[Any, str]) -> dict[Label, str]:
    """The codes labelled as no answer, unless answers lie on both sides, as they do around a midpoint."""
    coded = {code: text for value, text in labels.items() if isinstance(code := parse(value), int)}
    answers = [code for code, text in coded.items() if not _NO_ANSWER.fullmatch(text)]
    low, high = min(answers, default=0), max(answers, default=-1)
    return {code: text for code, text in coded.items() if not low <= code <= high}


def _span(span: dict[str, Any]) -> str:
    return " to ".join(dict.fromkeys(shown(parse(span[end])) for end in ("lo", "hi")))
