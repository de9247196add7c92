"""From a signal's name to its parameters and its bits."""
