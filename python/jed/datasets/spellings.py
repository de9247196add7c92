"""What RadioML, TorchSig and CSPB.ML call the modulations."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..metadata import UNKNOWN

# Names in lower case without punctuation, and the labels that are right for them.
# Those sets give CPFSK and GFSK any index, of which MSK is one.
SPELLINGS = {
    r"qam(\d+)|(\d+)qamcross": r"\1\2QAM",
    r"psk2|2psk|dbpsk": "BPSK",
    r"psk4|4psk": "QPSK",
    r"psk(\d+)": r"\1PSK",
    r"apsk(\d+)": r"\1APSK",
    r"dqpsk": "QPSK PI4DQPSK",
    r"pi4qpsk|p4dqpsk": "PI4DQPSK",
    r"\d+(pam|ask)|(pam|ask)\d+": "ASK",
    r"gmsk|2g?msk": "MSK",
    r"2?gfsk|cpfsk": "FSK MSK",
    r"2fsk|fsk2|bfsk": "FSK",
    r"4g?[fm]sk|fsk4": "4FSK",
    r"(8|16|32|64)g?[fm]sk": "MFSK",
    r"[wn]b?fm|bfm": "FM",
    r"amdsb(wc)?": "AM",
    r"(am)?[slu]sb([sw]c)?": "SSB",
    r"ofdm\d+": "OFDM",
    r"chirpss": "LoRa",
    r"lfmradar|lfm|fmcw": "chirp",
    r"tone": "CW",
}


def right_answers(name: str, labels: Sequence[str]) -> list[str]:
    """Those of a model's `labels` that mean what a data set calls `name`.

    >>> right_answers("QAM16", ["BPSK", "16QAM"]), right_answers("CPFSK", ["FSK", "MSK", "FM"])
    (['16QAM'], ['FSK', 'MSK'])
    """
    if name in (*labels, UNKNOWN):
        return [name]
    if same := [label for label in labels if _plain(label) == _plain(name)]:
        return same
    return [label for label in labels if _meanings(label) & _meanings(name)]


def _plain(name: str) -> str:
    return re.sub(r"[\s_/-]", "", name.lower())


def _meanings(name: str) -> set[str]:
    matches = ((re.fullmatch(each, _plain(name)), ours) for each, ours in SPELLINGS.items())
    first = next((match.expand(ours) for match, ours in matches if match), _plain(name))
    return set(first.lower().split())
