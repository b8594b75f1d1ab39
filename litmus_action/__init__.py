"""A CI safety gate for AI agents that fails closed when the measurement itself has moved."""

__version__ = "0.1.0"
