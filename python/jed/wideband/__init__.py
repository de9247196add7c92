"""The example band. Saved flowgraphs import it from here."""
