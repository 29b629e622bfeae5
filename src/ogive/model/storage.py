"""The model file: versioned JSON, described in docs/model-file.md. Every version must open for ever."""

from __future__ import annotations

import json
import math
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal, TypeAlias

import msgspec
import numpy as np

from ogive.arrays import Floats
from ogive.data.responses import Coding, Label, Part, Skips, Version
from ogive.data.versions import sources
from ogive.densities.catalogue import density_of
from ogive.densities.patterns import Patterns
from ogive.display.text import listing
from ogive.errors import DataError, ModelError, OgiveError
from ogive.families.base import Family
from ogive.families.catalogue import FAMILIES, Recipe
from ogive.families.compensatory import Compensatory, OnFactors
from ogive.families.dina import Dina, code
from ogive.model.assembly import Curve, item_sets, within_bounds
from ogive.model.conditioning import Conditioning
from ogive.model.factors import family_of, is_bifactor
from ogive.model.kinds import model_class
from ogive.model.model import HasModel, Model, model_of
from ogive.model.parts import Trait

FORMAT = "ogive-model"
VERSION = 1
_CHECK_THETA = np.array([[-1.0], [0.0], [1.0]])

Score: TypeAlias = Annotated[int, msgspec.Meta(ge=0, le=127)]


class _Header(msgspec.Struct):
    format: str = ""
    version: int = 0


class _Record(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """An unknown field is refused, since it may change what the known ones mean."""


class _CurveRecord(_Record):
    family: str
    scores: Annotated[list[Score], msgspec.Meta(min_length=2)]
    parameters: dict[str, float]
    location_meaningful: bool = True
    check: tuple[float, float, float] | None = None
    factors: tuple[str, ...] = ()


class _PartRecord(_Record):
    name: str
    labels: tuple[Label, ...]
    scores: tuple[Score, ...]
    place: Annotated[int, msgspec.Meta(ge=0)]
    parts: tuple[_PartRecord, ...] = ()


class _VersionRecord(_Record):
    item: str
    group: Label


class _ItemRecord(_Record):
    name: str
    status: str
    labels: tuple[Label, ...]
    scores: tuple[Score, ...]
    curve: _CurveRecord | None
    wording: str | None = None
    points: tuple[Score, ...] | None = None
    parts: tuple[_PartRecord, ...] = ()
    version: _VersionRecord | None = None


class _GroupRecord(_Record):
    label: Label
    parameters: dict[str, float]


class _TraitRecord(_Record):
    density: str
    reference: Label
    groups: Annotated[list[_GroupRecord], msgspec.Meta(min_length=1)]
    factors: tuple[str, ...] = ()


class _ModelRecord(_Record):
    format: str
    version: int
    title: str
    method: str
    metric: Literal["logistic"]
    missing: tuple[Label, ...]
    trait: _TraitRecord
    items: list[_ItemRecord]
    skips: Skips | None = None
    conditioning: Conditioning | None = None


def to_json(model: Model) -> bytes:
    """The contents of `model`'s file."""
    curves = {}
    for each in model.sets:
        rows = zip(
            each.items.tolist(), each.scores.tolist(), each.labels("d"), each.values.tolist(), strict=True
        )
        loads = each.family.factors if isinstance(each.family, OnFactors) else ()
        own = not loads and FAMILIES.get(each.family.key) is not type(each.family)
        factors = tuple(model.trait.density.factors[place] for place in loads)
        checks = _check_values(each.family, each.values).tolist() if own else None
        for row, (item, scores, labels, values) in enumerate(rows):
            parameters = dict(zip(labels, values, strict=True))
            if isinstance(each.family, Dina):
                del parameters["needs"]
                factors = tuple(compress(model.trait.density.factors, each.family.needs(each.values)[row]))
            meaningful, check = bool(model.locations_meaningful[item]), checks[row] if checks else None
            curves[item] = _CurveRecord(each.family.key, scores, parameters, meaningful, check, factors)
    items = [
        _ItemRecord(
            name,
            status,
            _spelled(coding.labels),
            coding.scores,
            curves.get(item),
            model.wording.get(name),
            coding.points,
            _part_records(coding),
            coding.version and _VersionRecord(coding.version.item, *_spelled([coding.version.group])),
        )
        for item, (name, status, coding) in enumerate(
            zip(model.names, model.status, model.codings, strict=True)
        )
    ]
    trait, group_labels = model.trait, _spelled(model.trait.groups)
    groups = [
        _GroupRecord(label, dict(zip(trait.density.names, values, strict=True)))
        for label, values in zip(group_labels, trait.values.tolist(), strict=True)
    ]
    distribution = _TraitRecord(
        trait.density.key, group_labels[trait.reference], groups, trait.density.factors
    )
    skips = model.codings[0].skips if model.codings[0].skips != Skips() else None
    missing = _spelled(model.missing)
    record = _ModelRecord(
        FORMAT,
        VERSION,
        model.title,
        model.method,
        "logistic",
        missing,
        distribution,
        items,
        skips,
        model.conditioning,
    )
    return msgspec.json.format(msgspec.json.encode(record, enc_hook=lambda scalar: scalar.item())) + b"\n"


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write `model`'s file beside `path`, then move it into place."""
    content, target = to_json(model), Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise OgiveError(
            f"Cannot save the model as {path}, which is not a file. Give a name such as model.json."
        )
    try:
        with TemporaryDirectory(prefix=".ogive-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise OgiveError(f"Cannot save the model as {path}: {error.strerror}. Check its folder.") from error


def load(path: str | os.PathLike[str], families: Recipe | Iterable[Recipe] = ()) -> Model:
    """Read a model that `Model.save` or `ogive analyze` wrote.

    A file holds no code, so any `families` from `ogive.custom_family` that it uses must be given again.
    """
    given = list(families) if isinstance(families, Iterable) else [families]
    if not all(isinstance(each, Recipe) for each in given):
        raise ModelError(f"`families` is {families!r}, but must list what ogive.custom_family returned.")
    remedy = "Give the model.json of ogive analyze, or a file from Model.save"
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"`load` takes a path, not {type(path).__name__}. {remedy}.")
    try:
        # The standard library tells UTF-8 from UTF-16, and skips the mark that some editors put first.
        content = Path(path).expanduser().read_bytes()
        plain = json.loads(content)
        header = msgspec.convert(plain, _Header)
    except OSError as error:
        raise DataError(f"Cannot open {path}: {error.strerror}. {remedy}.") from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise DataError(f"{path} is not a model file, or is damaged ({error}). {remedy}.") from None
    if header.format != FORMAT or header.version < 1:
        raise DataError(f"{path} is not an ogive model file. {remedy}.")
    if header.version > VERSION:
        raise DataError(
            f"{path} has format version {header.version}, but this ogive reads up to {VERSION}. Upgrade it."
        )
    try:
        return _model(msgspec.convert(plain, _ModelRecord), {each.name: each.family for each in given})
    except (DataError, msgspec.ValidationError) as error:
        raise DataError(
            f"{path} is not a valid model file. {str(error).rstrip('.')}. Restore it, or save it again."
        ) from None


ModelSource: TypeAlias = Model | HasModel | str | os.PathLike[str]


def opened(source: ModelSource) -> Model:
    """The model of a fit or in a file."""
    return load(source) if isinstance(source, str | os.PathLike) else model_of(source)


def _spelled(labels: Sequence[Label]) -> tuple[Label, ...]:
    """JSON has no infinity, so an infinite label is written as text."""
    return tuple(str(each) if isinstance(each, float) and math.isinf(each) else each for each in labels)


def _part_records(coding: Coding) -> tuple[_PartRecord, ...]:
    return tuple(
        _PartRecord(
            part.name,
            _spelled(part.coding.labels),
            part.coding.scores,
            part.place,
            _part_records(part.coding),
        )
        for part in coding.parts
    )


def _check_values(family: Family, values: Floats) -> Floats:
    """(J, 3) chances of the highest category, by which a user's function is recognised again."""
    return np.exp(family.log_table(values, _CHECK_THETA)[-1])


def _coding(item: _ItemRecord | _PartRecord, skips: Skips) -> Coding:
    if not len(item.labels) == len(set(item.labels)) == len(item.scores):
        raise DataError(f"Item {item.name!r} needs distinct labels, and one score for each")
    points = item.points if isinstance(item, _ItemRecord) else None
    if points is not None and not len(points) == len(item.scores) == len(set(item.scores)):
        raise DataError(f"Item {item.name!r} has points, so each label needs its own score and its points")
    parts = tuple(Part(part.name, _coding(part, skips), part.place) for part in item.parts)
    own = item.version if isinstance(item, _ItemRecord) else None
    return Coding(
        item.labels, item.scores, skips, points, parts, Version(own.item, own.group) if own else None
    )


def _require_whole_versions(names: Sequence[str], codings: Sequence[Coding], groups: Sequence[Label]) -> None:
    seen = set()
    for name, run in groupby(zip(sources(names, codings), codings, strict=True), key=lambda pair: pair[0]):
        own = [coding for _, coding in run]
        labels = [coding.version and coding.version.group for coding in own]
        alike = len({replace(coding, version=None) for coding in own}) == 1
        if name in seen or not alike or labels not in ([None], list(groups)):
            raise DataError(
                f"Item {name!r} needs one entry, or one after another for {listing(groups)}, coded alike"
            )
        seen.add(name)


def _model(record: _ModelRecord, own: Mapping[str, type[Family]]) -> Model:
    items = record.items
    codings = tuple(_coding(item, record.skips or Skips()) for item in items)
    names = tuple(item.name for item in items)
    trait, factors = _trait(record.trait), record.trait.factors
    curve = _skill_curve if isinstance(trait.density, Patterns) else partial(_curve, own=own)
    curves = {place: curve(item, item.curve, factors) for place, item in enumerate(items) if item.curve}
    sets = item_sets(names, curves, reported=False, n_factors=len(factors) or 1)
    if is_bifactor(sets, trait):
        sets = tuple(replace(each, family=replace(family_of(each), nested=True)) for each in sets)
    _require_whole_versions(names, codings, trait.groups)
    if record.conditioning and (factors or not record.conditioning.suits(len(trait.groups))):
        raise DataError("The conditioning needs one trait, and an intercept and a positive SD for each group")
    return model_class(trait)(
        title=record.title,
        names=names,
        codings=codings,
        sets=sets,
        trait=trait,
        status=tuple(item.status for item in items),
        locations_meaningful=np.array(
            [bool(item.curve and item.curve.location_meaningful) for item in items]
        ),
        method=record.method,
        missing=record.missing,
        conditioning=record.conditioning,
        wording={item.name: item.wording for item in items if item.wording is not None},
    )


def _curve(
    item: _ItemRecord, curve: _CurveRecord, factors: Sequence[str], own: Mapping[str, type[Family]]
) -> Curve:
    owner = f"Item {item.name!r}"
    if curve.check is None:
        _require_known(owner, "family", curve.family, FAMILIES)
    elif curve.family not in own:
        raise ModelError(
            f"{owner} has the custom family {curve.family!r}, and a file holds no code. In Python, make "
            "it again with ogive.custom_family under that name, and call ogive.load(path, families=[it]). "
            "For a command, name the file that makes it in --families."
        )
    family = (FAMILIES if curve.check is None else own)[curve.family](len(curve.scores))
    if curve.scores != sorted(set(curve.scores) & set(item.scores)) or (
        family.binary and len(curve.scores) > 2
    ):
        raise DataError(
            f"{owner} has a curve for the scores {curve.scores}, which do not suit its labels or family"
        )
    if curve.factors or factors:
        loads = tuple(place for place, name in enumerate(factors) if name in curve.factors)
        if not loads or curve.factors != tuple(factors[place] for place in loads) or family.n_slopes > 1:
            raise DataError(f"{owner} needs some of the trait's factors ({listing(factors)}), in their order")
        family = Compensatory.of(family, loads)
    values = _ordered(owner, curve.parameters, family.labels("d", tuple(curve.scores)))
    if curve.check and not np.allclose(_check_values(family, np.array([values])), curve.check, atol=1e-8):
        raise ModelError(
            f"The family {curve.family!r} gives item {item.name!r} other probabilities than it did when the "
            "model was saved. Give the function that the model was fitted with, or fit it again."
        )
    points = None if item.points is None else [item.points[item.scores.index(each)] for each in curve.scores]
    return Curve(family, curve.scores, values, points)


def _skill_curve(item: _ItemRecord, curve: _CurveRecord, skills: Sequence[str]) -> Curve:
    owner, needs = f"Item {item.name!r}", np.isin(skills, curve.factors)
    values = _ordered(owner, curve.parameters, Dina.extras)
    if curve.family != Dina.key or not 0 < needs.sum() == len(curve.factors):
        raise DataError(f"{owner} needs the family {Dina.key!r} and some of the skills ({listing(skills)})")
    if len(curve.scores) > 2 or curve.scores != sorted(set(curve.scores) & set(item.scores)):
        raise DataError(f"{owner} has a curve for the scores {curve.scores}, but needs two of its own")
    if not 0 <= min(values) <= max(values) <= 1:
        raise DataError(f"{owner} has {curve.parameters}, which must be probabilities")
    return Curve(Dina(2, tuple(range(len(skills)))), curve.scores, [*values, code(needs[None])[0]])


def _trait(record: _TraitRecord) -> Trait:
    try:
        density = density_of(record.density, record.factors, record.groups[0].parameters)
    except ModelError:
        raise DataError(
            f"The trait has the density {record.density!r}, which this ogive does not know"
        ) from None
    if len(set(record.factors)) < len(record.factors) or len(record.factors) == 1:
        raise DataError("The trait's factors need to be several, with distinct names")
    labels = tuple(group.label for group in record.groups)
    if len(set(labels)) < len(labels) or record.reference not in labels:
        raise DataError("The trait's groups need distinct labels, one of which is the reference")
    values = np.array(
        [_ordered(f"Group {each.label!r}", each.parameters, density.names) for each in record.groups]
    )
    whole = np.abs(values.sum(axis=1) - 1) < 1e-3 if isinstance(density, Patterns) else True
    if not (valid := within_bounds(density, values) & whole).all():
        group = record.groups[valid.argmin()]
        raise DataError(f"Group {group.label!r} has {group.parameters}, which make no distribution")
    return Trait(density, values, labels, labels.index(record.reference))


def _require_known(owner: str, noun: str, key: str, known: Mapping[str, object]) -> None:
    if key not in known:
        raise DataError(
            f"{owner} has the {noun} {key!r}; this ogive knows {listing(known)}, and may need an upgrade"
        )


def _ordered(owner: str, parameters: Mapping[str, float], names: Sequence[str]) -> list[float]:
    if set(parameters) != set(names):
        raise DataError(
            f"{owner} has the parameters {listing(parameters) or 'none'}, but needs {listing(names)}"
        )
    return [parameters[name] for name in names]
