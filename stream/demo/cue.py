"""What the simulation is made of."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Cue:
    """Records of one sensor or book, and what the audience is told about them."""

    at: float  # seconds from the start; history is negative, and so goes out at once
    subject: str
    records: list[dict[str, Any]]
    fault: str | None = None
    repair: str | None = None

    @property
    def news(self) -> str | None:
        if self.fault:
            return f"Injected  {self.subject}: {self.fault}"
        return self.repair and f"Repaired  {self.subject}: {self.repair}"
