"""Signal processing that every stage shares."""
