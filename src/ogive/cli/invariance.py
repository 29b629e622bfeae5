"""The `invariance` command. Its docstring is its help."""

import ogive
from ogive.cli.models import read_with_model
from ogive.cli.options import (
    NO_ESTIMATION_OPTIONS,
    NO_READING_OPTIONS,
    Estimation,
    File,
    Json,
    ModelName,
    Reading,
    open_source,
)
from ogive.cli.output import print_json, tell_notes
from ogive.display.document import Document, Heading, Paragraph, Table


def invariance(
    file: File,
    /,
    *,
    model: ModelName = "auto",
    alpha: float = 0.05,
    json: Json = False,
    reading: Reading = NO_READING_OPTIONS,
    estimation: Estimation = NO_ESTIMATION_OPTIONS,
) -> None:
    """Test whether groups share the items' slopes (metric invariance) and locations (scalar invariance).

    Example: ogive invariance answers.csv --group gender

    Parameters
    ----------
    alpha
        A step is rejected if its p is below this.
    """
    data, models = read_with_model(open_source(file), model, reading)
    table = ogive.invariance(data, models, alpha=alpha, **estimation.arguments())
    about = {str(name): value for name, value in table.attrs.items()}
    tell_notes(about["notes"])
    if json:
        print_json({**about, "table": table})
    else:
        heading = Heading(f"Invariance under the {about['model']} model")
        shown = table if table["note"].any() else table.drop(columns="note")
        print(Document([heading, Table(shown), Paragraph(about["conclusion"])]))
