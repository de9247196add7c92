"""The `auxi` chunk, in which SDR programs note a WAV file's frequency and start.

SpectraVue, HDSDR, SDR#, SDRuno and SDRangel write a structure, and SDR Console writes XML.
"""

from __future__ import annotations

import re
import struct
from contextlib import suppress
from datetime import datetime, timedelta, timezone

from ..anchor import Anchor
from .recording import unix_time

# The start as a Windows SYSTEMTIME, the stop as another, and the frequency.
STRUCTURE = struct.Struct("<2H2x5H16xI")
ZONE_STEP, FURTHEST_ZONE = timedelta(minutes=15), timedelta(hours=14)
NAMING_DELAY = timedelta(seconds=5)  # between naming a file and writing its header


def read_auxi(content: bytes, named: Anchor) -> Anchor:
    """`named` is what the file's name says, which makes up for what the structure cannot hold."""
    # The XML is UTF-16 or UTF-8, and all that is wanted of it is ASCII.
    text = content.replace(b"\0", b"").decode("ascii", "ignore")
    if re.match(r"\s*<[?a-zA-Z][\w-]{2}", text):
        return _from_xml(text)
    if len(content) < STRUCTURE.size:
        return Anchor()
    year, month, day, hour, minute, second, milliseconds, frequency = STRUCTURE.unpack_from(content)
    time = None
    with suppress(ValueError, OverflowError):
        time = datetime(year, month, day, hour, minute, second, 1000 * milliseconds, timezone.utc)
        time -= _zone(time, named.time)
    if named.frequency and named.frequency % 2**32 == frequency:
        frequency = named.frequency
    return Anchor(0, time, float(frequency) or None)


def _zone(time: datetime, utc: datetime | None) -> timedelta:
    """SDRangel writes local time here, and UTC in the name."""
    if utc:
        zone = round((time - utc) / ZONE_STEP) * ZONE_STEP
        if abs(zone) <= FURTHEST_ZONE and abs(time - utc - zone) < NAMING_DELAY:
            return zone
    return timedelta()


def _from_xml(text: str) -> Anchor:
    def attribute(name: str, value: str) -> str:
        match = re.search(rf"\s{name}\s*=\s*[\"']({value})[\"']", text)
        return match[1] if match else ""

    number = r"\d{1,15}(?:\.\d+)?"
    time = unix_time(float(attribute("UTCSeconds", number) or 0))
    with suppress(ValueError):
        written = attribute("(?:CurrentTime)?UTC", r"[-\d :]+")
        time = time or datetime.strptime(written, "%d-%m-%Y %H:%M:%S").replace(tzinfo=timezone.utc)
    return Anchor(0, time, float(attribute("RadioCenterFreq", number) or 0) or None)
