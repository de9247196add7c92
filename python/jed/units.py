"""Numbers as radio people write them."""

from __future__ import annotations

import re
from decimal import Decimal

from .errors import SettingError

# As in rtl_sdr, a small m is mega too: nothing here is measured in thousandths.
_POWERS = {"": 0, "k": 3, "m": 6, "g": 9}
_NUMBER = re.compile(
    r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?)\s*([kmg]?)\s*(?:hz|bd|sps|s/s)?"
)


def si_number(text: str) -> float:
    """
    >>> si_number("2.4M"), si_number("-250 kHz")
    (2400000.0, -250000.0)
    """
    if not (match := _NUMBER.fullmatch(text.strip().lower().replace("_", ""))):
        raise SettingError(f"'{text}' is not a number such as 48000, 2.4e6 or 2.4M")
    return float(Decimal(match[1]).scaleb(_POWERS[match[2]]))


def si_count(text: str) -> int:
    if not (value := si_number(text)).is_integer():
        raise SettingError(f"'{text}' is not a whole number")
    return int(value)
