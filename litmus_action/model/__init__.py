"""The nouns. Nothing here does I/O or imports another layer."""
