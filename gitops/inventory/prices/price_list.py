"""Reads a price list in CSV, as a spreadsheet saves it."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final

from gitops.inventory.prices.cells import Figure, currency_in, decimal_mark, hours_in
from gitops.model.errors import InputError, InputErrors, Place, blaming, suggest
from gitops.model.pools import Cost
from gitops.model.wording import listed
from gitops.yamledit.text import decode

SPOT: Final = "spot"
_ON_DEMAND: Final = "on-demand"
_USUAL_CURRENCY: Final = "USD"
_CAPACITIES: Final = {
    **dict.fromkeys(("ondemand", "regular", "standard", "payasyougo"), _ON_DEMAND),
    **dict.fromkeys(("spot", "preemptible", "lowpriority"), SPOT),
    **dict.fromkeys(("reserved", "capacityblock"), "reserved"),
}
_HEADINGS: Final = {
    "instance type": r"(instance|machine|vm|node)(type|size|name)?|(arm)?sku(name)?|apiname|type",
    "capacity": r"capacity(type)?|purchase(option|type)|lifecycle|market|priority",
    "currency": r"(price|cost|billing)?currency(code)?",
    "unit": r"(price|billing)?(unit|period)|unitofmeasure|per",
    "price": r".*(price|cost|hourly|perhour).*(?<!center|centre)(?<!date|code)|rate",
}
_NO_PRICE: Final = re.compile(r"-*|\?|#?n/?a|nan|null|none|unknown|tbd", re.IGNORECASE)
_SUMMARY: Final = re.compile(r"(grand |sub)?total|sum|average", re.IGNORECASE)
_NAME: Final = re.compile(r"[a-z0-9][-a-z0-9._]*")
_DELIMITERS: Final = ",;\t|"
_MOST_ERRORS: Final = 10

_Row = tuple[int, list[str]]
"""Its line, and its cells."""


@dataclass(frozen=True, slots=True)
class _Table:
    delimiter: str
    header: _Row
    columns: dict[str, int]
    rows: list[_Row]

    def cell(self, cells: list[str], column: str) -> str:
        index = self.columns.get(column, len(cells))
        return cells[index] if index < len(cells) else ""


def read_price_list(data: bytes, file: str) -> dict[tuple[str, str], Cost]:
    """By instance type, in lower case, and capacity. A row without a price is left out."""
    table = _table(_text(data, file), file)
    heading = table.cell(table.header[1], "price")
    with blaming(Place(file, table.header[0])):
        period = hours_in(heading)
    rows = [row for row in table.rows if _has_price(table, row[1])]
    mark = decimal_mark((table.cell(cells, "price") for _, cells in rows), table.delimiter)
    headed_currency = currency_in(heading)
    found: dict[tuple[str, str], tuple[int, Cost]] = {}
    currencies: dict[str | None, int] = {}
    errors = []
    for line, cells in rows:
        try:
            key = _subject(table, cells)
            figure = Figure.read(table.cell(cells, "price"), mark)
            currency = figure.currency(table.cell(cells, "currency"), headed_currency)
            currencies.setdefault(currency, line)
            hours = _hours(period, hours_in(table.cell(cells, "unit")), figure)
            cost = Cost(figure.number / hours, currency or _USUAL_CURRENCY)
            first, earlier = found.setdefault(key, (line, cost))
            if earlier != cost:
                raise InputError(
                    f"{key[0]} ({key[1]}) has another price on line {first}. Keep one, or give "
                    "each cluster a list of its own."
                )
        except InputError as error:
            errors.append(error.at(Place(file, line)))
    if None in currencies and (others := sorted({*filter(None, currencies)} - {_USUAL_CURRENCY})):
        message = f"this price names no currency, and others are in {listed(others)}. Name it."
        errors.append(InputError(message, Place(file, currencies[None])))
    if errors:
        raise InputErrors(errors[:_MOST_ERRORS])
    return {key: cost for key, (_, cost) in found.items()}


def _text(data: bytes, file: str) -> str:
    """The code page is fixed: a guess from so few letters often loses the currency's sign."""
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError("this is a workbook. Save its sheet of prices as CSV.", Place(file))
    if not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        try:
            data.decode()
        except UnicodeDecodeError:  # Excel's plain "CSV" is in the code page of Windows.
            data = data.decode("cp1252", errors="replace").encode()
    return decode(data, file)


def _table(text: str, file: str) -> _Table:
    """The header is the first row that names the columns, and it tells the delimiter."""
    failure = None
    for delimiter in _DELIMITERS:
        rows = _rows(text, delimiter, file)
        try:
            header = next((row for row in rows if _is_header(row[1])), None)
        except InputError as error:
            header, failure = None, failure or error
        if header:
            columns = _columns(header[1], Place(file, header[0]))
            return _Table(delimiter, header, columns, [row for row in rows if row[1] != header[1]])
    raise failure or InputError(
        "no row names the columns. Start the list with: instance type,capacity,price", Place(file)
    )


def _rows(text: str, delimiter: str, file: str) -> Iterator[_Row]:
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader([*lines, "\n"], delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            # The reader takes an open quote for a cell that holds the rest of the file.
            if reader.line_num > len(lines) and cells:
                raise csv.Error
            yield line, [_plain(cell) for cell in cells]
            line = reader.line_num + 1
    except csv.Error:
        raise InputError("a quote here is never closed. Close it.", Place(file, line)) from None


def _plain(cell: str) -> str:
    """Without what only the spreadsheet was meant to see."""
    text = unicodedata.normalize("NFKC", cell)
    text = "".join(c for c in text if unicodedata.category(c) != "Cf")
    text = " ".join(re.sub("[\u2010-\u2015\u2212]", "-", text).split())
    return re.sub(r'^="(.*)"$', r"\1", text).removeprefix("'")


def _letters(text: str) -> str:
    return re.sub(r"[^a-z]", "", text.lower())


def _meaning(heading: str) -> str | None:
    word = _letters(re.sub(r"\(.*?\)|\[.*?\]", "", heading))
    return next((name for name, form in _HEADINGS.items() if re.fullmatch(form, word)), None)


def _is_header(cells: list[str]) -> bool:
    return {"instance type", "price"} <= set(map(_meaning, cells))


def _columns(cells: list[str], place: Place) -> dict[str, int]:
    columns: dict[str, int] = {}
    for name in _HEADINGS:
        fitting = [index for index, cell in enumerate(cells) if _meaning(cell) == name]
        exact = [index for index in fitting if _letters(cells[index]) == _letters(name)]
        if len(fitting := exact or fitting) > 1:
            headings = listed(f'"{cells[index]}"' for index in fitting)
            raise InputError(f'{headings} could each be the {name}. Call just one "{name}".', place)
        if fitting:
            columns[name] = fitting[0]
    return columns


def _hours(by_heading: int | None, by_unit: int | None, figure: Figure) -> int:
    """How many a row's price is for."""
    said = set(filter(None, (by_heading, by_unit, int(figure.hourly))))
    if len(said) > 1:
        raise InputError("the price is both by the hour and by the month. Correct one.")
    return next(iter(said), 1)


def _has_price(table: _Table, cells: list[str]) -> bool:
    name = table.cell(cells, "instance type")
    remark = cells[:1] and cells[0].startswith("#")
    summary = any(map(_SUMMARY.fullmatch, (name.rstrip(":"), *cells[:1])))
    return not (remark or summary or _NO_PRICE.fullmatch(table.cell(cells, "price")))


def _subject(table: _Table, cells: list[str]) -> tuple[str, str]:
    if any(cells[len(table.header[1]) :]):
        raise InputError(
            f'the row has more cells than the header. Quote a cell that holds "{table.delimiter}".'
        )
    at = table.columns["price"]
    split = ",".join(cells[at : at + 2]) if at + 1 not in table.columns.values() else ""
    if table.delimiter == "," and re.fullmatch("0,[0-9]+", split):
        raise InputError(f'"{split}" is two cells, and may be one price. Use a point: 0.0 is free.')
    name = table.cell(cells, "instance type")
    if not _NAME.fullmatch(name.lower()):
        problem = f'"{name}" is not an instance type' if name else "the instance type is empty"
        raise InputError(f"{problem}. Write it as the cloud does, such as m7g.large.")
    if "capacity" not in table.columns:
        heading = _letters(table.cell(table.header[1], "price"))
        named = {capacity for word, capacity in _CAPACITIES.items() if word in heading}
        return name.lower(), max(named - {_ON_DEMAND}, default=_ON_DEMAND)
    typed = table.cell(cells, "capacity")
    if not (capacity := _CAPACITIES.get(_letters(typed))):
        raise InputError(f'capacity "{typed}" is not valid. {suggest(typed, _CAPACITIES.values())}')
    return name.lower(), capacity
