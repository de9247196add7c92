"""Measuring one signal: its band, level and symbol rate."""
