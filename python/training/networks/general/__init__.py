"""The `general` network, which reads what the self-tuner makes of any signal."""

from .network import GeneralNetwork

__all__ = ["GeneralNetwork"]
