"""Which stored axis is space, bands or time: from --axes, the metadata or the shape."""

from entroseg.errors import InputError
from entroseg.io.stored import Stored

_NAMES = {"Z": "slices", "Y": "rows", "X": "columns", "C": "bands", "T": "frames"}
_MOST_COLOURS = 4
_MOST_GUESSED_BANDS = 16


def settle_axes(stored: Stored, wanted: str | None, *, guess: bool = True) -> tuple[str, str]:
    """A letter for each stored axis, with `-` for those of length 1, and the same in words."""
    planar = "Y" in stored.axes
    long = [at for at, n in enumerate(stored.shape) if n > 1 or stored.axes[at] in "YX"]
    if not planar and (len(long) < 2 or len(wanted or "") == len(stored.shape)):
        long = list(range(len(stored.shape)))[-max(2, len(wanted or "")) :]
    lengths = [stored.shape[at] for at in long]
    declared = "".join(stored.axes[at] for at in long)
    size = " x ".join(map(str, lengths))
    if len(long) < 2:
        raise InputError(f"an image needs 2 axes or more, and this has shape {stored.shape}.")

    if "?" in declared and not wanted and not guess:
        slices, frames, bands = (declared.replace("?", letter, 1) for letter in "ZTC")
        raise InputError(
            f"it stores {size}. {stored.doubt}: give --axes {slices} for a volume, {frames} for "
            f"separate images, or {bands} for bands."
        )
    letters = wanted.strip().upper() if wanted else _guess(declared, lengths)
    sound = len(letters) == len(long) == len(set(letters)) and {*"YX"} <= {*letters} <= {*_NAMES}
    if not sound:
        given = f"The axes {wanted!r} do not fit" if wanted else "Name its axes with --axes"
        raise InputError(
            f"it stores {size} ({declared}). {given}: give one letter for each, "
            "from Z, Y, X, C and T, with Y and X among them."
        )
    anchored = stored.geometry.on_map or stored.geometry.affine is not None
    if anchored and any(letters.index(axis) != declared.index(axis) for axis in "YX"):
        raise InputError(f"its geometry fixes Y and X where they are in {declared}.")

    by_axis = dict(zip(long, letters, strict=True))
    told = ", ".join(f"{n} {_NAMES[letter]}" for n, letter in zip(lengths, letters, strict=True))
    sentence = f"Axes {letters}: {told}"
    if wanted:
        sentence += ", as asked"
    elif "?" in declared and len(long) > 2:
        sentence += ". The file does not say so: if that is wrong, give --axes"
    return "".join(by_axis.get(at, "-") for at in range(len(stored.shape))), sentence + "."


def _guess(declared: str, lengths: list[int]) -> str:
    """A short last axis is bands. Other unnamed axes are slices first."""
    if set(declared) != {"?"}:
        spare = [letter for letter in "ZCT" if letter not in declared]
        return "".join(spare.pop(0) if axis == "?" and spare else axis for axis in declared)
    last, others = lengths[-1], lengths[:-1]
    bands_last = last <= _MOST_COLOURS or last <= min(_MOST_GUESSED_BANDS, min(others) // 4)
    if len(lengths) == 3:
        return "YXC" if bands_last and last < min(others) else "ZYX"
    if len(lengths) == 4:
        return "ZYXC" if bands_last else "CZYX" if lengths[0] <= lengths[1] else "ZCYX"
    return "YX" if len(lengths) == 2 else declared
