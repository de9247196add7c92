"""The display block's window, on pyqtgraph."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pmt
from PyQt5 import QtCore, QtGui, QtWidgets  # before pyqtgraph, which then takes this Qt
from scipy import fft

from ..errors import JedError
from ..metadata import NOISE, UNKNOWN
from ..reports.table import family_only, figures
from ..signal import Signal, continued, distance
from .display import BINS, FRAMES, ROWS

if TYPE_CHECKING:
    from .display import display

import pyqtgraph

REDRAW_MS, MOST_BOXES, MOST_NAMED, LEADERS = 100, 400, 60, 3
RANGE_DB = 45
FIELDS = (
    "start",
    "count",
    "label",
    "confidence",
    "center",
    "bandwidth",
    "snr_db",
    "symbol_rate",
    "family",
)


@dataclass
class _Box:
    signal: Signal
    is_open: bool


class DisplayWindow(QtWidgets.QWidget):
    def __init__(self, block: display) -> None:
        if QtWidgets.QApplication.instance() is None:
            raise JedError("the display needs a QApplication; in Companion, generate for QT GUI")
        super().__init__()
        self._block, self._boxes = block, deque[_Box](maxlen=MOST_BOXES)
        self.waterfall, self.decision = _Waterfall(), _DecisionPanel()
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.waterfall, 1)
        layout.addWidget(self.decision)
        self.waterfall.setVisible(block.has_waterfall)
        self.decision.setVisible(not block.has_waterfall)
        self._timer = QtCore.QTimer(self)
        self._timer.timeout.connect(self.redraw)
        self._timer.start(REDRAW_MS)

    def redraw(self) -> None:
        block, latest = self._block, None
        messages = [block.messages.popleft() for _ in range(len(block.messages))]
        for kind, message in messages[-MOST_BOXES:]:
            fields = pmt.to_python(message) if pmt.is_dict(message) else None
            if isinstance(fields, dict) and all(name in fields for name in FIELDS):
                signal = Signal(**{name: fields[name] for name in FIELDS})
                self._note(kind, signal)
                latest = (signal, fields) if "probabilities" in fields else latest
        if latest:
            signal, fields = latest
            self.decision.show_decision(signal, fields, block)
        if block.has_waterfall and self.isVisible():
            self.waterfall.show_stream(block, list(self._boxes))

    def _note(self, kind: str, signal: Signal) -> None:
        if kind != "decision":
            # The two ports have a queue each, so an end may overtake its start.
            ended = (each.signal for each in self._boxes if not each.is_open)
            if kind == "start" and any(continued([signal], each) for each in ended):
                return
            open_ones = {each.signal: each for each in self._boxes if each.is_open}
            if (before := continued(open_ones, signal)) is not None:
                self._boxes.remove(open_ones[before])
        elif signal.label == NOISE or not signal.bandwidth:
            return
        elif self._boxes and _goes_on(last := self._boxes[-1].signal, signal):
            self._boxes.pop()
            signal = replace(
                signal, start=last.start, count=signal.start + signal.count - last.start
            )
        self._boxes.append(_Box(signal, kind == "start"))


class _Waterfall(pyqtgraph.PlotWidget):
    """The newest row is at the top."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(360, 240)
        self.setMouseEnabled(x=True, y=False)
        self.setMenuEnabled(False)
        self._levels, self._newest = np.full((ROWS, BINS), np.nan, np.float32), 0
        self._view: tuple[float, ...] = ()
        self._image = pyqtgraph.ImageItem(axisOrder="row-major")
        self._image.setLookupTable(pyqtgraph.colormap.get("magma").getLookupTable())
        self._outlines = pyqtgraph.PlotCurveItem(pen="c", connect="finite")
        self.names = [
            pyqtgraph.TextItem(color="w", fill=(0, 0, 0, 150), anchor=(0, 0))
            for _ in range(MOST_NAMED)
        ]
        for item in (self._image, self._outlines, *self.names):
            self.addItem(item, ignoreBounds=item is not self._image)

    def show_stream(self, block: display, boxes: list[_Box]) -> None:
        rate, middle = block.sample_rate, block.frequency
        span = ROWS * block.row_samples / rate
        if self._view != (rate, middle, span):
            self._view, self._levels[:] = (rate, middle, span), np.nan
            self._show_axes(rate, middle, span)
        rows = [block.rows.popleft() for _ in range(len(block.rows))]
        if rows:
            self._add_rows(np.stack([each for _, each in rows]))
            self._newest = rows[-1][0]
            self._image.setRect(QtCore.QRectF(middle - rate / 2, -span, rate, span))
        corners, named = [np.full((1, 2), np.nan)], []
        for box in boxes:
            signal = box.signal
            top = 0 if box.is_open else min((signal.start + signal.count - self._newest) / rate, 0)
            bottom, width = (
                max((signal.start - self._newest) / rate, -span),
                signal.bandwidth or rate,
            )
            low = middle + (signal.center or 0) - max(width, rate / 200) / 2
            high = low + max(width, rate / 200)
            if top > bottom:
                xs, ys = (
                    [low, high, high, low, low, np.nan],
                    [top, top, bottom, bottom, top, np.nan],
                )
                corners.append(np.c_[xs, ys])
                named.append((top - bottom, _name(signal), high, top))
        self._outlines.setData(*np.concatenate(corners).T)
        self._show_names(named)

    def _show_names(self, named: list[tuple[float, str, float, float]]) -> None:
        """The longest boxes first, and none where it would cover another."""
        across, up = self.getPlotItem().getViewBox().viewPixelSize()
        metrics, taken = self.fontMetrics(), list[QtCore.QRectF]()
        for _, name, x, y in sorted(named, reverse=True):
            place = QtCore.QRectF(x / across, y / up, metrics.width(name), metrics.height())
            if len(taken) < MOST_NAMED and not any(map(place.intersects, taken)):
                self.names[len(taken)].setText(name)
                self.names[len(taken)].setPos(x, y)
                taken.append(place)
        for at, item in enumerate(self.names):
            item.setVisible(at < len(taken))

    def _show_axes(self, rate: float, middle: float, span: float) -> None:
        self.setLabel("bottom", *(("frequency", "Hz") if rate != 1 else ("cycles a sample",)))
        self.setLabel("left", *(("time", "s") if rate != 1 else ("samples",)))
        self.setRange(xRange=(middle - rate / 2, middle + rate / 2), yRange=(-span, 0), padding=0)

    def _add_rows(self, samples: np.ndarray) -> None:
        frames = np.nan_to_num(samples).reshape(len(samples), FRAMES, BINS)
        with np.errstate(all="ignore"):
            power = (np.abs(fft.fft(frames * np.hanning(BINS).astype(np.float32))) ** 2).mean(1)
            levels = 10 * np.log10(fft.fftshift(power, 1).clip(1e-30, 1e30))
        self._levels = np.concatenate([self._levels[len(levels) :], levels])
        floor = float(np.nanpercentile(self._levels[::-7, ::3], 20))
        self._image.setImage(
            np.nan_to_num(self._levels, nan=-999), levels=(floor, floor + RANGE_DB)
        )


class _DecisionPanel(QtWidgets.QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setMinimumWidth(250)
        self.label, self.details, self.used = (_plain_label() for _ in range(3))
        self.label.setFont(QtGui.QFont(self.font().family(), 24, QtGui.QFont.Bold))
        self.label.setText("No decision yet")
        self.bars = [(_plain_label(), QtWidgets.QProgressBar()) for _ in range(LEADERS)]
        layout = QtWidgets.QFormLayout(self)
        layout.addRow(self.label)
        layout.addRow(self.details)
        for name, bar in self.bars:
            name.setMinimumWidth(75)
            layout.addRow(name, bar)
        layout.addRow(self.used)

    def show_decision(self, signal: Signal, fields: dict[str, Any], block: display) -> None:
        _, _, center, width, snr, symbol_rate = figures(signal, block.sample_rate != 1)
        lines = (
            family_only(signal),
            center and f"at {center}",
            width and f"{width} wide",
            snr,
            symbol_rate,
        )
        self.label.setText(signal.label)
        self.details.setText("\n".join(sorted(lines, key=lambda each: not each)))
        probabilities = np.nan_to_num(fields["probabilities"])
        labels = block.labels_for(len(probabilities))
        for (name, bar), at in zip(self.bars, np.argsort(-probabilities).tolist(), strict=False):
            name.setText(labels[at] if labels else f"class {at}")
            bar.setValue(round(100 * float(probabilities[at])))
        # A held decision only watched the signal, and used no samples of its own.
        if fields.get("reason") != "held":
            self.used.setText(f"from {signal.count:,} samples")
        self.show()


def _plain_label() -> Any:
    label = QtWidgets.QLabel()
    label.setTextFormat(QtCore.Qt.TextFormat.PlainText)
    return label


def _goes_on(last: Signal, decision: Signal) -> bool:
    is_next = last.start <= decision.start <= last.start + last.count
    return is_next and last.label == decision.label and distance(last, decision) < 0.5


def _name(signal: Signal) -> str:
    return f"{signal.family}?" if signal.label == UNKNOWN and signal.family else signal.label
