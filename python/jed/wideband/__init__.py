"""Finding, cutting out and naming every signal in a wide capture."""
