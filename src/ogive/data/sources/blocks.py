"""Large CSV, parsed by Arrow a block at a time on every core, with nothing made per cell."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ogive.arrays import Ints
from ogive.data.columns import Column, narrow
from ogive.data.sources.grid import Texts
from ogive.data.sources.uneven import Body, IrregularError, Rows, evened, numbered

BLOCK_BYTES = 1 << 22
_BLOCK_ROWS = 2_000
"""At least, so that the work per column and block stays small in a very wide table."""
_SAMPLE = 8_192


@dataclass(frozen=True)
class _Piece:
    """A block's part of a column: `texts[codes]`, or just `texts` where cells hardly repeat."""

    texts: pa.Array | None
    """None if no cell is longer than a byte, which is then its code."""
    codes: Ints | None
    distinct: int = 0
    """A lower bound."""


class _DeferredColumn(Column):
    """A column that is coded when first used. Many, such as response times, never are."""

    _pieces: list[_Piece]
    _convert: Callable[[Texts], Texts]

    @classmethod
    def of(
        cls, name: str, pieces: list[_Piece], lines: Ints | range, convert: Callable[[Texts], Texts]
    ) -> Column:
        column = cls.__new__(cls)
        vars(column).update(name=name, lines=lines, _pieces=pieces, _convert=convert)
        return column

    @cached_property
    def _coded(self) -> tuple[Texts, Ints]:
        values, codes = _merge(vars(self).pop("_pieces"))
        return self._convert(values), codes

    @cached_property
    def values(self) -> Texts:
        return self._coded[0]

    @cached_property
    def codes(self) -> Ints:
        return self._coded[1]

    def exceeds(self, n: int) -> bool:
        return any(piece.distinct > n for piece in vars(self).get("_pieces", ())) or super().exceeds(n)


def count_lines(content: bytes, start: int, stop: int, newline: bytes) -> int:
    """Several times as fast as `bytes.count`."""
    data = np.frombuffer(content, np.uint8)[start:stop]
    blocks = np.split(data, range(1 << 18, len(data), 1 << 18))
    return sum(int(np.count_nonzero(block == newline[0])) for block in blocks)


def read_blocks(
    body: Body, names: Sequence[str], lines: range, convert: Callable[[Texts], Texts]
) -> tuple[list[Column], Ints] | None:
    """The columns of `body`, which is on those `lines` of its file, and the lines that end early.

    None if only reading row by row can tell what the file means, or what is wrong with it.
    """
    step = max(BLOCK_BYTES, (body.stop - body.start) // len(lines) * _BLOCK_ROWS)
    keys = [str(number) for number in range(len(names))]
    parsing = csv.ParseOptions(delimiter=body.separator)
    as_text = csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False)

    def read(block: Ints) -> tuple[int, list[_Piece]]:
        reading = csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=keys)
        table = csv.read_csv(pa.BufferReader(pa.py_buffer(block)), reading, parsing, as_text)
        return len(table), [_piece(c.chunk(0) if c.num_chunks == 1 else c.combine_chunks()) for c in table]

    def read_evened(block: Ints) -> tuple[Rows, list[_Piece]]:
        block, rows = evened(block, body, len(names))
        size, pieces = read(block)
        if size != len(rows.lines):
            raise IrregularError
        return rows, pieces

    numbers: Ints | range = lines
    short = np.zeros(0, dtype=int)
    with ThreadPoolExecutor(min(pa.cpu_count(), 8)) as pool:
        try:
            sizes, blocks = zip(*pool.map(read, body.blocks(step, quoted=False)), strict=True)
        except pa.ArrowInvalid:
            sizes = ()
        if sum(sizes) != len(lines):
            try:
                rows, blocks = zip(*pool.map(read_evened, body.blocks(step, quoted=True)), strict=True)
                numbers, short = numbered(rows, lines.start)
            except (pa.ArrowInvalid, IrregularError):
                return None
    pa.default_memory_pool().release_unused()
    pieces = map(list, zip(*blocks, strict=True))
    return [_DeferredColumn.of(*pair, numbers, convert) for pair in zip(names, pieces, strict=True)], short


def _piece(cells: pa.Array) -> _Piece:
    _, offsets, data = cells.buffers()
    ends = np.frombuffer(offsets, np.int32, len(cells) + 1)
    if ends[-1] <= len(cells) and (sizes := np.diff(ends)).max(initial=0) <= 1:
        characters = np.frombuffer(data, np.int8, ends[-1])
        if len(characters) == len(cells):
            return _Piece(None, characters.copy())
        codes = np.append(characters, np.int8(0)).take(ends[:-1])
        return _Piece(None, codes * sizes.astype(np.int8))
    if (distinct := len(cells[:_SAMPLE].unique())) > _SAMPLE // 2:
        return _Piece(cells, None, distinct)
    if len(cells) > _SAMPLE > 8 * len(_run_starts(cells[:_SAMPLE])):  # Such as the ids of a long table.
        starts = _run_starts(cells)
        runs = narrow(np.arange(len(starts)), len(starts))
        return _Piece(cells.take(starts), np.repeat(runs, np.diff(starts, append=len(cells))))
    coded = cells.dictionary_encode()
    return _Piece(coded.dictionary, narrow(_indices(coded), len(coded.dictionary)).copy())


def _run_starts(cells: pa.Array) -> Ints:
    """Where each run of equal cells begins. Comparing neighbours is faster than hashing every cell."""
    changes = pc.not_equal(cells[1:], cells[:-1]).to_numpy(zero_copy_only=False)
    return np.append(0, np.flatnonzero(changes) + 1)


def _indices(coded: pa.Array) -> Ints:
    return np.frombuffer(coded.indices.buffers()[1], np.int32, len(coded), 4 * coded.offset)


def _merge(pieces: list[_Piece]) -> tuple[Texts, Ints]:
    """One column's distinct texts, trimmed, and the code of every cell."""
    if all(piece.texts is None for piece in pieces):
        joined = np.concatenate([piece.codes for piece in pieces if piece.codes is not None])
        characters, low = joined.tobytes(), int((joined.view(np.uint8) - np.uint8(1)).min()) + 1
        possible = 0, *range(low, int(joined.max()) + 1)
        present = {code: chr(code).strip("\0").strip() for code in possible if code in characters}
        values = list(dict.fromkeys(present.values()))
        table = bytes(values.index(present[code]) if code in present else 0 for code in range(256))
        return np.array(values, dtype=object), np.frombuffer(characters.translate(table), np.int8)
    pieces = [piece if piece.texts is not None else _spelled(piece) for piece in pieces]
    texts = pc.utf8_trim_whitespace(pa.chunked_array([piece.texts for piece in pieces]))
    if all(piece.codes is None for piece in pieces) and _are_distinct_numbers(texts):
        return texts.to_numpy(), np.arange(len(texts), dtype=np.int32)
    coded = texts.dictionary_encode()
    dictionary = coded.chunk(0).dictionary
    parts = [narrow(_indices(chunk), len(dictionary)) for chunk in coded.chunks]
    sizes = [len(part if p.codes is None else p.codes) for p, part in zip(pieces, parts, strict=True)]
    codes = np.empty(sum(sizes), parts[0].dtype)
    for piece, part, out in zip(pieces, parts, np.split(codes, np.cumsum(sizes)[:-1]), strict=True):
        out[:] = part if piece.codes is None else part.take(piece.codes, mode="clip")
    return dictionary.to_numpy(zero_copy_only=False), codes


def _are_distinct_numbers(texts: pa.ChunkedArray) -> bool:
    """Most ids are, and sorting numbers takes a tenth of the time that hashing text does."""
    try:
        texts[:1].cast(pa.int64())  # Arrow fails slowly, cell by cell.
        return bool(np.diff(np.sort(texts.cast(pa.int64()).to_numpy())).all())
    except pa.ArrowInvalid:
        return False


def _spelled(piece: _Piece) -> _Piece:
    values, codes = _merge([piece])
    return _Piece(pa.array(values, pa.string()), codes)
