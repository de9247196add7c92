"""Finding transmissions in time and frequency."""
