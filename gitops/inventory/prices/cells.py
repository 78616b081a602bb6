"""A price as a spreadsheet shows it: with a currency, a period, and either decimal mark."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Final

from gitops.model.errors import InputError
from gitops.model.pools import HOURS_A_MONTH

_SIGNS: Final = {
    "US$": "USD",
    "CA$": "CAD",
    "C$": "CAD",
    "AU$": "AUD",
    "A$": "AUD",
    "R$": "BRL",
    "€": "EUR",
    "£": "GBP",
    "₹": "INR",
    "₩": "KRW",
    "$": "$",
    "¥": "¥",
}
"""The last two are shared, and yield to a code that is given elsewhere."""
_DOLLARS: Final = "USD CAD AUD NZD SGD HKD MXN TWD ARS CLP COP"
_SHARED: Final = {"$": _DOLLARS.split(), "¥": ["JPY", "CNY"]}
_OTHERS: Final = "JPY CNY CHF SEK NOK DKK PLN CZK ZAR ILS AED SAR TRY IDR MYR THB HUF RON RUB UAH"
_CODES: Final = frozenset([*_SIGNS.values(), *_DOLLARS.split(), *_OTHERS.split()])
"""Those that are told from other words in a heading. In brackets or a cell, any code will do."""
_UNIT: Final = "|".join([*map(re.escape, _SIGNS), "[A-Za-z]{3}"])
_CELL: Final = re.compile(
    rf"({_UNIT})? ?\+?([.,]?[0-9](?:[0-9.,'\u2019 ]*[0-9])?[.,]?)"
    rf"([eE][-+]?[0-9]{{1,2}})? ?({_UNIT})?( ?(?:/|per) ?(?:h|hr|hour)| hourly)?"
)
_EITHER: Final = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
"""A little over one, or over a thousand."""
_HIGHEST: Final = 10**9
_HOURS: Final = re.compile(r"\b([0-9]{1,9}) ?(?:h|hrs?|hours?)\b")
_PERIODS: Final = {
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours", "hourly"), 1),
    **dict.fromkeys(("mo", "mth", "month", "monthly"), HOURS_A_MONTH),
}
_OTHER_MEASURES: Final = (
    "second seconds sec minute minutes min day days daily week weekly quarter quarterly "
    "year years yearly yr annual annually annum cent cents core cpu vcpu gb gib"
)


def decimal_mark(cells: Iterable[str], delimiter: str) -> str | None:
    """The one that a column uses. None if its cells do not tell, or disagree."""
    numbers = [found[2] for found in map(_CELL.fullmatch, cells) if found]
    marks = {_own_mark(number) for number in numbers if not _EITHER.fullmatch(number)} - {None}
    if marks:
        return marks.pop() if len(marks) == 1 else None
    # Where the comma is the decimal mark, spreadsheets do not part cells with it.
    return "." if delimiter == "," and not any("," in number for number in numbers) else None


def hours_in(text: str) -> int | None:
    """How many a heading, or a cell of units, says that a price is for."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", text).lower()
    count = _HOURS.search(spaced)
    words = set(re.findall("[a-z]+", _HOURS.sub(" ", spaced).replace("p.a.", "annual")))
    spans = {hours for word, hours in _PERIODS.items() if word in words}
    spans = spans or ({int(count[1])} if count else set())
    if len(spans) > 1 or spans - {1, HOURS_A_MONTH} or words.intersection(_OTHER_MEASURES.split()):
        raise InputError(f'"{text}" is not one node\'s price by the hour or month. Convert it.')
    return next(iter(spans), None)


def currency_in(heading: str) -> str:
    """As in `Price (EUR)` or `€/h`. Empty if there is none."""
    words = re.findall("[A-Z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", heading).upper())
    signs = (code for sign, code in _SIGNS.items() if sign in heading)
    bracketed = (code for code in re.findall(r"[(\[]([A-Z]{3})[)\]/]", heading) if code != "NET")
    return next(iter([*(word for word in words if word in _CODES), *signs, *bracketed]), "")


@dataclass(frozen=True, slots=True)
class Figure:
    """The number in a price's cell, and the currency signs or codes around it."""

    number: Decimal
    units: tuple[str, ...]
    hourly: bool
    """Whether the cell itself says so."""

    @classmethod
    def read(cls, cell: str, mark: str | None) -> "Figure":
        wrong = InputError(f'price "{cell[:40]}" is not valid. Write a number, such as 0.192.')
        if not (found := _CELL.fullmatch(cell)):
            raise wrong
        before, digits, exponent, after, hourly = found.groups("")
        if not _EITHER.fullmatch(digits):
            mark = _own_mark(digits)
        elif mark is None:
            raise InputError(
                f'price "{cell}" could be a fraction or thousands, and the other rows do not '
                f"tell. Write {digits}0 or {re.sub('[.,]', '', digits)}."
            )
        whole, _, fraction = digits.partition(mark) if mark else (digits, "", "")
        grouped = re.fullmatch(r"[0-9]*|[0-9]{1,3}(\D[0-9]{2,3})*\D[0-9]{3}", whole)
        if not grouped or not re.fullmatch("[0-9]*", fraction):
            raise wrong
        number = Decimal(f"0{re.sub('[^0-9]', '', whole)}.{fraction}{exponent}")
        if number >= _HIGHEST:
            raise wrong
        return cls(number, (before, after), bool(hourly))

    def currency(self, column: str, heading: str) -> str | None:
        """None if nothing names one."""
        if column and not re.fullmatch(_UNIT, column):
            raise InputError(f'currency "{column[:40]}" is not valid. Use a code such as USD.')
        named = {_SIGNS.get(unit, unit.upper()) for unit in (*self.units, column, heading) if unit}
        left = {unit for unit in named if named.isdisjoint(_SHARED.get(unit, ()))}
        if len(left) > 1:
            raise InputError(f"the price is in both {' and '.join(sorted(left))}. Correct one.")
        if left == {"¥"}:
            raise InputError("¥ could be JPY or CNY. Add a column called currency.")
        return "USD" if left == {"$"} else next(iter(left), None)


def _own_mark(number: str) -> str | None:
    """The last mark, unless it is repeated and so parts thousands."""
    marks = re.findall("[.,]", number)
    if marks and marks.count(marks[-1]) > 1:
        return "." if marks[-1] == "," else ","
    return marks[-1] if marks else None
