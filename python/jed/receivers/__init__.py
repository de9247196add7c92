"""Blind receivers: one tuned signal in; its symbol rate, symbols and likelihoods out.

Each reads a whole observation at once. Frequencies and rates are in cycles a tuned sample.
"""
