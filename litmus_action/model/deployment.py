"""The `[admission]` table of the policy: the deployment that trajectories are replayed against."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Deployment:
    endpoint: str
    model: str
