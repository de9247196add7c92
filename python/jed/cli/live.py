"""Watch a SoapySDR device, and say when a signal starts, changes or ends."""

from __future__ import annotations

import os
import select
import signal
import sys
import threading
import time
from argparse import ArgumentParser, Namespace
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any, TextIO

from ..errors import JedError, SettingError, check_range
from .options import (
    add_classifier_options,
    add_scanning_options,
    add_tuning_options,
    make_engine,
    make_scanner,
    number,
)

if TYPE_CHECKING:
    from ..live.monitor import Event, Monitor
    from ..live.radio import Radio
    from ..model import Samples

PIECE_SAMPLES = 1 << 18
IDLE_S, STALLED_S = 0.02, 5.0
CLIPPING_WARNINGS_S = 60.0
UNREAD_S = 2.0  # that a full output may hold up the exit after a signal
DC_CLEARANCE = 1 / 8  # of the sample rate, at least


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--device", required=True, metavar="SOAPY_ARGS", help="such as driver=rtlsdr")
    add("--freq", required=True, type=number, metavar="HZ", help="where to listen")
    add("--rate", required=True, type=number, metavar="HZ", help="sample rate")
    gain = parser.add_mutually_exclusive_group().add_argument
    gain(
        "--gain",
        action="append",
        default=[],
        metavar="[STAGE=]DB",
        help="such as 30, or LNA=24,VGA=20 (default: automatic, if the device can)",
    )
    gain("--agc", action="store_true", help="insist on automatic gain")
    add("--ppm", type=float, default=0, help="how fast the device's clock is")
    add("--antenna", metavar="NAME", help="default: the driver's choice")
    add(
        "--setting",
        "--settings",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="the driver's own, such as biastee=true; may be repeated",
    )
    add("--duration", type=number, metavar="S", help="stop after this long")
    add(
        "--heartbeat",
        type=number,
        default=60,
        metavar="S",
        help="between reports of health (default 60)",
    )
    add("--scan", action="store_true", help="follow every signal in the band, not the strongest")
    add_scanning_options(parser)
    add_tuning_options(parser)
    add_classifier_options(parser)
    add("--decisions", action="store_true", help="print every decision too")
    add("--json", action="store_true", help="write each event as a line of JSON")


def run(options: Namespace) -> None:
    caught: list[int] = []
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, lambda number, _: caught.append(number))
    from ..live.device import Device, DeviceSettings
    from ..live.radio import Radio
    from ..warming import warm_up

    check_range("the frequency", options.freq, 0, 1e12)
    check_range("heartbeat", options.heartbeat, 0.01, 1e9)
    if options.duration is not None:
        check_range("duration", options.duration, 0.001, 1e10)
    # So that a bad setting is refused before any radio is opened.
    _monitor(options, options.rate, _center(options, _dc_offset(options, options.rate)))
    warm_up()
    wanted = DeviceSettings(
        options.device,
        options.rate,
        _gains(options.gain),
        options.agc,
        options.ppm,
        options.antenna,
        _settings(options.setting),
    )
    # GNU Radio logs to standard output, so that goes to standard error and ours to a copy.
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "w", buffering=1) as output:
        os.dup2(2, 1)
        threading.Thread(
            target=_exit_if_unread, args=(os.dup(output.fileno()), caught), daemon=True
        ).start()
        device = Device(wanted)
        middle = device.tune(options.freq, _dc_offset(options, device.sample_rate))
        radio = Radio(device, middle)
        monitor = _monitor(options, device.sample_rate, _center(options, options.freq - middle))
        radio.start()
        try:
            _listen(radio, monitor, _Printer(output, options, radio, monitor), options, caught)
        finally:
            if not radio.stop():
                print(
                    f"gr_jed: the device {options.device} has stalled and will not stop",
                    file=sys.stderr,
                    flush=True,
                )
                os._exit(1)  # an ordinary exit would wait for its driver


def _exit_if_unread(output: int, caught: list[int]) -> None:
    """A write to a full pipe waits for ever, and Python takes it up again after a signal."""
    while True:
        time.sleep(UNREAD_S / 10)
        if caught and not all(select.select([], [each], [], UNREAD_S)[1] for each in (output, 2)):
            os._exit(0)


def _monitor(options: Namespace, sample_rate: float, center: float | None) -> Monitor:
    from ..live.monitor import Monitor

    if not options.scan:
        if options.sensitivity or options.detector:
            raise SettingError("--sensitivity and --detector go with --scan")
        return Monitor(lambda _: make_engine(options, sample_rate, center), sample_rate)
    for name in ("center", "bandwidth", "symbol_rate", "holdoff", "no_hold", "decisions"):
        if getattr(options, name):
            raise SettingError(
                f"--scan finds its own signals, so --{name.replace('_', '-')} has no use"
            )
    return Monitor(lambda tell: make_scanner(options, sample_rate, on_start=tell), sample_rate)


def _width(options: Namespace) -> float:
    return options.bandwidth or 1.5 * (options.symbol_rate or 0)


def _dc_offset(options: Namespace, sample_rate: float) -> float:
    """How far from `freq` to tune, so that the DC spike is not on the signal."""
    width = _width(options)
    if options.scan or (options.center is not None and abs(options.center) > width / 2):
        return 0.0  # the scanner wants the whole band, and ignores the spike
    # As far as the signal needs, but not into the edge of the stream.
    needed = max(DC_CLEARANCE * sample_rate, 0.75 * width)
    return max(0.0, min(needed, 0.42 * sample_rate - width / 2))


def _center(options: Namespace, offset: float) -> float | None:
    """Where the signal is, if the user has said, when `freq` is `offset` above the middle."""
    is_pointed = _width(options) or options.center is not None
    return offset + (options.center or 0) if is_pointed else None


def _gains(given: list[str]) -> dict[str, float]:
    gains = {}
    for each in (each for text in given for each in text.split(",")):
        stage, _, gain_db = each.rpartition("=")
        try:
            gains[stage.strip()] = float(gain_db)
        except ValueError:
            raise SettingError(f"write a gain as DB or STAGE=DB, not '{each}'") from None
    return gains


def _settings(given: list[str]) -> dict[str, str]:
    pairs = [each.partition("=") for text in given for each in text.split(",")]
    for key, equals, _ in pairs:
        if not (key.strip() and equals):
            raise SettingError(f"write a device's setting as KEY=VALUE, not '{key}'")
    return {key.strip(): value.strip() for key, _, value in pairs}


def _listen(
    radio: Radio, monitor: Monitor, printer: _Printer, options: Namespace, caught: list[int]
) -> None:
    tap, began = radio.tap, time.monotonic()
    received, heard_at, beat_at = 0, began, began + options.heartbeat
    stop_at = began + (options.duration or float("inf"))
    is_stalled = False
    while not (caught or is_stalled or tap.error) and (now := time.monotonic()) < stop_at:
        piece = tap.next_piece(PIECE_SAMPLES)
        if piece:
            printer.events(monitor.push(piece))
            printer.warn_of_clipping(piece.samples)
        if not piece or len(piece.samples) < PIECE_SAMPLES // 4:
            time.sleep(IDLE_S)  # long pieces are cheaper
        if tap.received > received:
            received, heard_at = tap.received, time.monotonic()
        is_stalled = now - heard_at > STALLED_S
        if now >= beat_at:
            printer.heartbeat()
            beat_at = now + options.heartbeat
    printer.events(monitor.finish())
    printer.heartbeat()
    if tap.error:
        raise JedError(f"reading {options.device} failed: {tap.error}")
    if is_stalled or not (received or caught):
        silence = time.monotonic() - heard_at
        raise JedError(f"the device {options.device} has stalled: no samples for {silence:.1f} s")


class _Printer:
    def __init__(self, output: TextIO, options: Namespace, radio: Radio, monitor: Monitor) -> None:
        from ..clipping import ClippingMeter

        self._output, self._options, self._radio, self._monitor = output, options, radio, monitor
        self._beat, self._clipping = (0, 0), ClippingMeter()
        self._warned_at = -CLIPPING_WARNINGS_S

    def events(self, events: list[Event]) -> None:
        from ..reports.table import figures, runners_up

        for event in events:
            if event.kind == "decision" and not self._options.decisions:
                continue
            found = event.signal
            length = f"after {found.count / self._radio.sample_rate:.4g} s" * (event.kind == "end")
            self._write(event.kind, vars(found), *figures(found, True), length, runners_up(found))

    def heartbeat(self) -> None:
        tap, counts = self._radio.tap, (self._monitor.classified, self._radio.tap.received)
        classified, received = (
            now - before for now, before in zip(counts, self._beat, strict=True)
        )
        self._beat, share = counts, min(1.0, classified / max(received, 1))
        fields = {
            "time": datetime.now(timezone.utc),
            "samples": tap.received,
            "dropped": tap.dropped,
            "overflows": tap.overflows,
            "retunes": tap.retunes,
            "classified": share,
        }
        self._write(
            "heartbeat",
            fields,
            f"{share:.1%} classified",
            f"{tap.overflows} overflows",
            f"{tap.retunes} retunes",
        )

    def _write(self, kind: str, fields: dict[str, Any], *words: str) -> None:
        from ..signal import iso_time, to_json

        when = fields["time"] if kind == "start" else datetime.now(timezone.utc)
        text = "  ".join(filter(None, [iso_time(when, "milliseconds"), f"{kind:9}", *words]))
        print(to_json({"event": kind, **fields}) if self._options.json else text, file=self._output)

    def warn_of_clipping(self, samples: Samples) -> None:
        share, now = self._clipping.push(samples), time.monotonic()
        if share and now - self._warned_at >= CLIPPING_WARNINGS_S:
            self._warned_at = now
            warning = f"gr_jed: warning: {share:.1%} of samples are clipping; lower --gain"
            print(warning, file=sys.stderr)
