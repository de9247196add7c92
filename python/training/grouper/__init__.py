"""Fitting the model that groups boxes into transmissions."""

from .fit import GrouperRecipe, load_grouper_recipe, train_grouper

__all__ = ["GrouperRecipe", "load_grouper_recipe", "train_grouper"]
