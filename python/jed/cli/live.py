"""Watch a SoapySDR device, and say when a signal starts, changes or ends."""

from __future__ import annotations

import os
import select
import signal
import sys
import threading
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from ..errors import JedError, SettingError, check_range
from .options import (
    add_classifier_options,
    add_scanning_options,
    add_tuning_options,
    make_engine,
    make_scanner,
    number,
)
from .saving import Saving, add_saving_options, saving

if TYPE_CHECKING:
    from ..live.device import DeviceSettings
    from ..live.events import Log
    from ..live.monitor import Monitor
    from ..live.radio import Radio
    from ..live.sweep import Sweep
    from .live_output import Printer

PIECE_SAMPLES = 1 << 18
IDLE_S, STALLED_S = 0.01, 5.0
LONGEST_DWELL_S = 0.5
SETTLE_S, SETTLE_SAMPLES = 0.1, 150_000  # an RTL-SDR hands its samples over 131,072 at a time
UNREAD_S = 2.0  # that a full output may hold up the exit after a signal
DC_CLEARANCE = 1 / 8  # of the sample rate, at least


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--device", required=True, metavar="SOAPY_ARGS", help="such as driver=rtlsdr")
    add(
        "--freq",
        required=True,
        action="append",
        type=_spans,
        metavar="HZ[:HZ]",
        help="where to listen; with --scan, a span or several to sweep",
    )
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
    add(
        "--dwell",
        type=_dwell,
        metavar="[LEAST:]S",
        help="the most time on a step of a sweep (default 0.5), which ends once all is named",
    )
    add("--settle", type=number, metavar="S", help="dropped after each retune (default 0.1)")
    add("--log", type=Path, metavar="FILE", help="also append each event there as a line of JSON")
    add_saving_options(parser)
    add_scanning_options(parser)
    add_tuning_options(parser)
    add_classifier_options(parser)
    add("--decisions", action="store_true", help="print every decision too")
    add("--json", action="store_true", help="write each event as a line of JSON")


def run(options: Namespace) -> None:
    caught: list[int] = []
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, lambda number, _: caught.append(number))
    from ..live.device import DeviceSettings
    from ..live.events import Log
    from ..warming import warm_up

    _check(options)
    wanted = DeviceSettings(
        options.device,
        options.rate,
        _gains(options.gain),
        options.agc,
        options.ppm,
        options.antenna,
        _settings(options.setting),
    )
    # So that a bad setting is refused before any radio is opened.
    center = _center(options, _dc_offset(options, options.rate))
    _monitor(options, options.rate, center, Saving(), print)
    with ExitStack() as stack:
        saver = stack.enter_context(saving(options))
        log = stack.enter_context(closing(Log(options.log))) if options.log else None
        warm_up()
        # GNU Radio logs to standard output, so that goes to standard error and ours to a copy.
        sys.stdout.flush()
        output = stack.enter_context(os.fdopen(os.dup(1), "w", buffering=1))
        os.dup2(2, 1)
        threading.Thread(
            target=_exit_if_unread, args=(os.dup(output.fileno()), caught), daemon=True
        ).start()
        if not _watch(wanted, options, saver, output, log, caught):
            stack.close()
            message = f"gr_jed: the device {options.device} has stalled and will not stop"
            print(message, file=sys.stderr, flush=True)
            os._exit(1)  # an ordinary exit would wait for its driver


def _check(options: Namespace) -> None:
    options.freq = [span for each in options.freq for span in each]
    for frequency in (each for span in options.freq for each in span):
        check_range("the frequency", frequency, 0, 1e12)
    check_range("heartbeat", options.heartbeat, 0.01, 1e9)
    for name, least in (("duration", 0.001), ("settle", 0)):
        if getattr(options, name) is not None:
            check_range(name, getattr(options, name), least, 1e10)
    if _is_sweep(options) and not options.scan:
        raise SettingError("a span or several frequencies make a sweep, which needs --scan")
    if not _is_sweep(options) and (options.dwell or options.settle is not None):
        raise SettingError("--dwell and --settle are for a sweep, such as --freq 430M:440M")


def _is_sweep(options: Namespace) -> bool:
    return len({each for span in options.freq for each in span}) > 1


def _watch(
    wanted: DeviceSettings,
    options: Namespace,
    saver: Saving,
    output: TextIO,
    log: Log | None,
    caught: list[int],
) -> bool:
    """Return whether the radio stopped at the end."""
    from ..live.device import Device
    from ..live.radio import Radio
    from ..live.sweep import steps_of
    from .live_output import Printer

    device = Device(wanted)
    rate, frequency = device.sample_rate, options.freq[0][0]
    if _is_sweep(options):
        frequency, *_, highest = steps_of(options.freq, rate)
        device.tune(highest, 0)  # one that is out of range is refused now
    middle = device.tune(frequency, _dc_offset(options, rate))
    radio = Radio(device, middle)
    settle = max(SETTLE_S, SETTLE_SAMPLES / rate) if options.settle is None else options.settle
    retune = partial(radio.retune, settle_s=settle)
    monitor = _monitor(options, rate, _center(options, frequency - middle), saver, retune)
    radio.start()
    try:
        if _is_sweep(options):
            retune(frequency)
        _listen(radio, monitor, Printer(output, options, radio, monitor, log), options, caught)
    except BaseException:
        if radio.stop():
            raise
        return False
    return radio.stop()


def _exit_if_unread(output: int, caught: list[int]) -> None:
    """A write to a full pipe waits for ever, and Python takes it up again after a signal."""
    while True:
        time.sleep(UNREAD_S / 10)
        if caught and not all(select.select([], [each], [], UNREAD_S)[1] for each in (output, 2)):
            os._exit(0)


def _monitor(
    options: Namespace,
    rate: float,
    center: float | None,
    saver: Saving,
    retune: Callable[[float], object],
) -> Monitor | Sweep:
    from ..live.monitor import Monitor
    from ..live.sweep import Sweep

    if not options.scan:
        if options.sensitivity or options.detector:
            raise SettingError("--sensitivity and --detector go with --scan")
        return Monitor(lambda _: saver.around(make_engine(options, rate, center), rate), rate)
    for name in ("center", "bandwidth", "symbol_rate", "holdoff", "no_hold", "decisions"):
        if getattr(options, name):
            raise SettingError(
                f"--scan finds its own signals, so --{name.replace('_', '-')} has no use"
            )
    if _is_sweep(options):
        dwell = options.dwell or (0, LONGEST_DWELL_S)
        return Sweep(make_scanner(options, rate), options.freq, dwell, retune, saver.keep)
    return Monitor(
        lambda tell: saver.around(make_scanner(options, rate, on_start=tell), rate), rate
    )


def _spans(text: str) -> list[tuple[float, float]]:
    spans = [sorted(map(number, each.split(":", 1))) for each in text.split(",")]
    return [(each[0], each[-1]) for each in spans]


def _dwell(text: str) -> tuple[float, float]:
    *least, most = map(number, text.split(":", 1))
    if not 0 <= sum(least) <= most > 0:
        raise ArgumentTypeError("give the most seconds, or the least and the most, such as 0.2:1")
    return sum(least), most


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
    radio: Radio, monitor: Monitor | Sweep, printer: Printer, options: Namespace, caught: list[int]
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
