"""The counts of a batch, and the ledger in which batches add up."""

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Tally:
    episodes: int = 0
    second_faults: int = 0
    stalls: int = 0
    held: int = 0
    acknowledged: int = 0
    lost: int = 0
    in_snapshots: int = 0
    faults: Counter[str] = field(default_factory=Counter)
    commands: Counter[str] = field(default_factory=Counter)
    # By kind, the longest outage in seconds: from one fault alone, and together with another.
    outages: dict[str, float] = field(default_factory=dict)
    joint_outages: dict[str, float] = field(default_factory=dict)

    def note_outage(self, kind: str, seconds: float, alone: bool) -> None:
        longest = self.outages if alone else self.joint_outages
        longest[kind] = max(round(seconds, 2), longest.get(kind, 0))

    def add(self, batch: dict[str, Any]) -> None:
        for name, value in vars(self).items():
            if name.endswith("outages"):
                for kind, seconds in batch.get(name, {}).items():
                    self.note_outage(kind, seconds, alone=name == "outages")
            else:
                setattr(self, name, value + type(value)(batch.get(name, type(value)())))

    def _row(self, kind: str) -> str:
        alone, joint = (f"{longest[kind]:.1f} s" if kind in longest else "-"
                        for longest in (self.outages, self.joint_outages))
        return f"   {kind:28}{self.faults[kind]:6}{alone:>23}{joint:>14}"

    def __str__(self) -> str:
        commands = ", ".join(f"{name} {count}" for name, count in sorted(self.commands.items()))
        return "\n".join([
            f"   {'Kind':28}Struck  Longest outage: alone  with another",
            *map(self._row, sorted(self.faults)),
            f"   Faults: {self.faults.total()}, in {self.episodes} episodes; "
            f"{self.second_faults} struck during another or its recovery",
            f"   Parts that hung, filled up or half worked: {self.stalls}; "
            f"faults left in force until the pair had dealt with them: {self.held}",
            f"   Commands that the status asked for: {commands or 'none'}",
            f"   Messages acknowledged: {self.acknowledged}, lost: {self.lost}, "
            f"only in a partition's snapshot: {self.in_snapshots}"])


def record(ledger: Path, tally: Tally, **facts: Any) -> None:
    ledger.parent.mkdir(parents=True, exist_ok=True)
    with ledger.open("a") as file:
        print(json.dumps(facts | vars(tally)), file=file)


def totals(ledger: Path, witness: bool) -> str:
    """Of all batches of that mode but the controls, the failed ones included."""
    lines = ledger.read_text().splitlines() if ledger.exists() else []
    batches = [batch for batch in map(json.loads, lines)
               if batch["fencing"] and batch.get("witness", False) == witness]
    total = Tally()
    for batch in batches:
        total.add(batch)
    failed = sum(not batch["passed"] for batch in batches)
    minutes = sum(batch["seconds"] for batch in batches) / 60
    heading = f"Batches {'with' if witness else 'without'} a witness in {ledger}: {len(batches)}"
    return f"{heading}, of which {failed} failed, in {minutes:.0f} minutes\n{total}" if batches else heading
