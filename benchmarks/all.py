"""Every figure in docs/results.md, section by section.

Usage: all.py [SECTION]... [--recordings FOLDER] [--air FOLDER] [--torchsig FOLDER]
[--work FOLDER]. torchsig_signals.py fills the third.

Without a section it runs them all, which takes about three hours on two cores; half of that is
training the two peers, which are kept in the work folder. It needs the training extra, and
`tracking` needs Stone Soup.
"""

from __future__ import annotations

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

from timing import GR_JED

SEED = "--seed 2027"
SECTIONS = {
    "air": ["air.py {air}"],
    "general": [
        f"general.py classes --count 100 {SEED}",
        f"general.py unfamiliar --count 40 {SEED}",
        f"general.py bursts --count 200 {SEED}",
        f"general.py noise --count 30 {SEED}",
        "recordings.py {recordings}",
    ],
    "evidence": [
        f"evidence.py faint --count 20 {SEED}",
        f"evidence.py prompt {SEED}",
        f"evidence.py paper {SEED}",
        f"evidence.py curve --count 10 {SEED}",
        "holding.py 10 2027",
    ],
    "foreign": [
        f"foreign.py fading {SEED}",
        f"foreign.py television --count 12 {SEED}",
        f"foreign.py torchsig {SEED} --folder {{torchsig}}",
    ],
    "general-peer": [
        "peer.py general peer_general.onnx general.pool",
        f"general.py window {SEED}",
        f"general.py window {SEED} --model peer_general.onnx",
    ],
    "paper": [
        f"gr_jed evaluate nuisance --examples 100000 {SEED} --output headline",
        "peer.py nuisance peer.onnx",
        f"gr_jed evaluate paper peer.onnx {SEED} --output others",
        "headline.py accuracy.png headline.json others.json",
    ],
    "scanning": [
        "scan.py found",
        "scan.py named",
        "scan.py faint",
        "scan.py cfar --count 30",
        "scan.py noise --count 10",
        "scan.py noise --count 60 --baseline",
        "scan.py recordings --folder {recordings}",
    ],
    "inspecting": [
        f"inspecting.py payloads --count 100 {SEED}",
        f"inspecting.py errors --count 10 {SEED}",
        f"inspecting.py locks --count 100 {SEED}",
        f"inspecting.py parameters --count 60 {SEED}",
        "inspecting.py air --folder {air}",
    ],
    "monitoring": [
        *(f"monitoring.py {job} {SEED}" for job in ("sweep", "log", "display")),
        "monitoring.py saved --folder {air}",
    ],
    "tracking": [f"spatial.py tracking --count 12 {SEED}"],
    "relays": [f"spatial.py relays {SEED}"],
    "transfer": ["gr_jed study --only transfer --output transfer"],
    "own-data": ["new_class.py", "devices.py 2029"],
    "rows": ["rows.py"],
    "speed": ["speed.py", "scan_speed.py 2"],
    "timings": ["interfaces.py --huge"],
    "soak": ["soak.py 300000000"],
}


def run(line: str, folders: dict[str, Path | None], work: Path) -> bool:
    """Whether it worked."""
    print(f"\n$ {line}", flush=True)
    for name, folder in folders.items():
        if f"{{{name}}}" in line and folder is None:
            print(f"Left out: it needs --{name}.")
            return True
    name, *arguments = (each.format(**folders) for each in shlex.split(line))
    program = [GR_JED] if name == "gr_jed" else [sys.executable, Path(__file__).with_name(name)]
    return subprocess.run([*map(str, program), *arguments], cwd=work).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    for flag in ("--recordings", "--air", "--torchsig"):
        parser.add_argument(flag, type=lambda name: Path(name).resolve(), metavar="FOLDER")
    parser.add_argument("--work", type=Path, default=Path("runs"), metavar="FOLDER")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}")
    options.work.mkdir(exist_ok=True)
    lines = [line for name in options.sections or SECTIONS for line in SECTIONS[name]]
    folders = {name: getattr(options, name) for name in ("recordings", "air", "torchsig")}
    if failed := [line for line in lines if not run(line, folders, options.work)]:
        sys.exit("These failed:\n" + "\n".join(failed))


if __name__ == "__main__":
    main()
