"""A user's labelled examples, read from disk one at a time."""

from .dataset import Dataset, open_dataset
from .part import Example
from .split import Split, split_path

__all__ = ["Dataset", "Example", "Split", "open_dataset", "split_path"]
