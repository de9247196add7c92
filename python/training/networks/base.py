"""What a network must offer to be trained, exported and streamed."""

from __future__ import annotations

from torch import Tensor, nn

State = dict[str, Tensor]


class StreamingNetwork(nn.Module):
    """A causal classifier that reads IQ in pieces and carries its state between them.

    A subclass takes `classes` and its recipe's options as keywords, sets `state_shapes` and
    writes `advance`. Work that needs no state may go in `describe_frames`: the engine then does
    it once a buffer, however many observations the buffer holds.
    """

    stride: int = 1
    """Samples a frame; the network has one output a frame."""

    context: int = 0
    """Samples before the first frame that the input also holds (zeros at a stream's start)."""

    looks: bool = False
    """Whether it takes the receivers' measures, by `read_looks`, and not IQ. It needs a pool."""

    state_shapes: dict[str, tuple[int | None, ...]]
    """Each state tensor's shape for one stream. An observation starts with all of them zero.

    None marks an axis whose length may change; it starts at 1.
    """

    def describe_frames(self, iq: Tensor) -> Tensor:
        """Turn [batch, context + frames * stride, 2] into [batch, frames, n], or leave it as is."""
        return iq

    def advance(self, frames: Tensor, state: State) -> tuple[Tensor, State]:
        """Return logits of [batch, frames, classes] and the state after the last frame."""
        raise NotImplementedError

    def read_looks(self, measures: Tensor, traces: Tensor, state: State) -> tuple[Tensor, State]:
        """As `advance`, for inputs of [batch, looks, ...]."""
        raise NotImplementedError

    def prepare(self, iq: Tensor) -> None:
        """Set any starting values that depend on data; called once, before the first step."""

    def forward(self, iq: Tensor) -> Tensor:
        """Return the logits of whole observations."""
        return self.advance(self.describe_frames(iq), self.initial_state(iq))[0]

    def initial_state(self, iq: Tensor) -> State:
        return {
            name: iq.new_zeros(len(iq), *(size or 1 for size in shape))
            for name, shape in self.state_shapes.items()
        }
