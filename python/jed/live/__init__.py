"""Watching a radio unattended: `radio` gets its samples, and `monitor` turns them into events."""
