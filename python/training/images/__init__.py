"""Fully convolutional networks, trained on small windows and run on images of any size.

The method is that of Owerko, Kanatsoulis, Bondarchuk, Bucci and Ribeiro, arXiv 2307.11588.
"""

from .bound import transfer_bound
from .network import EncoderDecoder, Layer
from .pipeline import export_image_model, train_on_windows
from .recipe import ImageRecipe, load_image_recipe
from .windows import Windows, windowed_loss

__all__ = [
    "EncoderDecoder",
    "ImageRecipe",
    "Layer",
    "Windows",
    "export_image_model",
    "load_image_recipe",
    "train_on_windows",
    "transfer_bound",
    "windowed_loss",
]
