"""Test signals from the C++ synthesiser, and scenes of many in one band."""
