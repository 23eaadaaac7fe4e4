"""Units of length, and sizes as users write them: 50, 50 px, 0.5 ha, 200 um2 or 1 ml."""

import re
import unicodedata
from dataclasses import dataclass

from entroseg.errors import InputError

METRES = {
    "km": 1e3,
    "m": 1,
    "cm": 1e-2,
    "mm": 1e-3,
    "um": 1e-6,
    "nm": 1e-9,
    "Å": 1e-10,
    "pm": 1e-12,
}
_SPELLINGS = {
    "km": "kilomet(er|re)s?",
    "m": "met(er|re)s?",
    "cm": "centimet(er|re)s?",
    "mm": "millimet(er|re)s?",
    "um": "μm|microns?|micromet(er|re)s?",
    "nm": "nanomet(er|re)s?",
    "Å": "å|angstroms?",
    "pm": "picomet(er|re)s?",
    "ft": "foot|feet|us survey foot",
    "": "pixels?|unknown",
}
_LENGTHS = {name.lower(): metres for name, metres in METRES.items()} | {"ft": 0.3048}
_NAMED = {
    "ha|hectares?": (1e4, 2),
    "ac|acres?": (4046.8564224, 2),
    "l": (1e-3, 3),
    "ml|cc": (1e-6, 3),
    "ul": (1e-9, 3),
}


@dataclass(frozen=True)
class Size:
    amount: float
    """In pixels if `axes` is 0, and else in square or cubic metres."""
    axes: int
    text: str

    @classmethod
    def parse(cls, given: float | str) -> "Size":
        text = unicodedata.normalize("NFKC", str(given)).strip()
        if re.match(r"[1-9]\d{0,2},\d{3}(?!\d)", text):
            raise InputError(f"`min_size` is {text}: write it with no comma, or with a point.")
        plain = text.lower().replace("μ", "u").replace(",", ".")
        if parts := re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d\d?)?)\s*(.*)", plain):
            amount, unit = float(parts[1]), parts[2]
            if re.fullmatch("(px|pixels?|voxels?)?", unit):
                return cls(amount, 0, text)
            for spellings, (factor, axes) in _NAMED.items():
                if re.fullmatch(spellings, unit):
                    return cls(amount * factor, axes, text)
            if (power := re.fullmatch(r"(\D+?)\^?([23])", unit)) and power[1] in _LENGTHS:
                return cls(amount * _LENGTHS[power[1]] ** int(power[2]), int(power[2]), text)
        raise InputError(
            f"`min_size` must be a number of pixels, or a size such as 0.5ha, 200um2 or 30mm3, "
            f"not {given!r}."
        )

    def in_unit(self, unit: str | None, axes: int) -> float:
        """A real size in the square or cube of an image's unit of length."""
        if axes != self.axes:
            kind = "an area" if self.axes == 2 else "a volume"
            raise InputError(f"`min_size` is {self.text}, {kind}, but the image has {axes} axes.")
        if (unit or "").lower() not in _LENGTHS:
            raise InputError(
                f"`min_size` is {self.text}, but the size of a pixel is unknown. "
                "Give --spacing and --unit, or a number of pixels."
            )
        return self.amount / _LENGTHS[str(unit).lower()] ** axes


def unit_name(unit: str | None) -> str | None:
    """One spelling for each unit, or None where it is no unit of length."""
    # ImageJ escapes what is not ASCII.
    unit = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), unit or "")
    unit = unicodedata.normalize("NFKC", unit.strip())
    for name, spellings in _SPELLINGS.items():
        if re.fullmatch(spellings, unit.lower()):
            return name or None
    return unit or None


def number_in(cell: str) -> float | None:
    """As a spreadsheet may write it: 1234.5, 1234,5, 1,234.5, 1.234,5, 1 234,5 or 1.2345E+03."""
    text = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    if grouped := re.fullmatch(
        r"[+-]?\d{1,3}([ ',.])\d{3}((\1\d{3})+|(\1\d{3})*(?!\1)[.,]\d+)", text
    ):
        text = text.replace(grouped[1], "")
    text = re.sub(r"(?<=\d) (?=\d{3}$)", "", text).replace(",", ".")
    return float(text) if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d\d?)?", text) else None
