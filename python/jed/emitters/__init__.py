"""Summing up a log of many signals as the few emitters that sent them."""
