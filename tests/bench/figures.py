#!/usr/bin/env python3
"""Usage: ./bootstrap bench [CASE...] | tests/bench/figures.py

Puts what the benchmark prints in the tables of docs/performance.md, in place
of those cases' rows, and draws docs/performance.svg from the tables."""
import math
import re
import sys
from pathlib import Path
from typing import Iterable, NamedTuple

DOCS = Path(__file__).resolve().parents[2] / "docs"
HEADING = "| Case | taskpool | Cores | Best peer | Lead | Others |"
NOT_PEERS = re.compile(r"taskpool.*|floor|private|lone-channel")
# Such a variant has no peer of its own, and meets those of the plain one.
MANNER = re.compile(r"[-/](new-binary|in-place|by-\w+|new-value-and-deadline)$")
UNLISTED = re.compile(r"sizes/.*/p99|parked/(local|threads)/(?!memory).*")
CHARTED = {
    "roundtrip": "A task, there and back",
    "throughput": "Tasks, 256 in flight",
    "threads/throughput": "The same on threads",
    "socket/throughput": "The same through the socket",
    "remote-throughput": "The same on another host",
    "large/1MiB": "An echo of 1 MiB",
    "stream/64KiB": "A byte stream",
    "channel": "Values through a channel",
    "respawn": "Replacing a killed worker",
    "crexx": "Rexx to Rexx and back",
    "commands": "Commands, 2 at a time",
    "fibers": "Lightweight tasks, to and fro",
    "remote-roundtrip": "To another host and back",
    "startup": "One command, from cold",
}


class Figure(NamedTuple):
    value: float
    unit: str

    def __str__(self) -> str:
        value, unit = self
        steps = {"ns": ["ns", "µs", "ms", "s"], "us/s": ["µs/s"],
                 "ms": ["ms", "s"], "MB/s": ["MB/s", "GB/s"]}.get(unit, [unit])
        while len(steps) > 1 and value >= 999.5:
            value, steps = value / 1000, steps[1:]
        if self.is_rate() and unit != "MB/s":
            return (f"{value / 1e6:.3g} M/s" if value >= 999500
                    else f"{float(f'{value:.3g}'):,g}/s")
        return f"{float(f'{value:.3g}'):,g} {steps[0]}"

    def is_rate(self) -> bool:
        return self.unit.endswith("/s") and self.unit not in (
            "us/s", "wakeups/s")

    def lead_over(self, other: "Figure") -> float:
        ratio = self.value / other.value
        return ratio if self.is_rate() else 1 / ratio


Results = dict[str, dict[str, Figure]]


def read_results(lines: Iterable[str]) -> Results:
    results: Results = {}
    for line in lines:
        name, subject, value, unit = line.rstrip("\n").split("\t")
        results.setdefault(name, {})[subject] = Figure(float(value), unit)
    return results


def row_of(name: str, results: Results) -> str:
    ours = results[name]["taskpool"]
    rivals = {**results.get(MANNER.sub("", name), {}), **results[name]}
    peers = [subject for subject in rivals if not NOT_PEERS.fullmatch(subject)]
    best = min(peers, key=lambda peer: ours.lead_over(rivals[peer]), default="")
    cores = results.get(f"{name}/cpu", {})
    cells = [
        f"`{name}`", str(ours),
        ", ".join(f"{max(cores[subject].value, 0):.1f}"
                  for subject in ("taskpool", best or "floor")
                  if subject in cores),
        best and f"{best} {rivals[best]}",
        best and f"{float(f'{ours.lead_over(rivals[best]):.2g}'):g}×",
        ", ".join(f"{subject} {figure}"
                  for subject, figure in results[name].items()
                  if subject not in ("taskpool", best))]
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)


def case_of(row: str) -> str:
    return re.split("[`/]", row)[1]


def revise(page: str, results: Results) -> str:
    """A case that has no row yet goes to the end of the last table."""
    new: dict[str, list[str]] = {}
    for name in results:
        if "taskpool" in results[name] and results[name]["taskpool"].unit != "cores" \
                and not UNLISTED.fullmatch(name):
            new.setdefault(name.split("/")[0], []).append(row_of(name, results))
    measured = set(new)
    tables = list(re.finditer(re.escape(HEADING) + r"\n.*\n((?:\|.*\n)*)", page))
    bodies = [[row for old in table[1].splitlines()
               for row in (new.pop(case_of(old), [])
                           if case_of(old) in measured else [old])]
              for table in tables]
    bodies[-1] += [row for rows in new.values() for row in rows]
    for table, rows in reversed(list(zip(tables, bodies))):
        page = (page[:table.start(1)] + "".join(f"{row}\n" for row in rows)
                + page[table.end(1):])
    return page


def draw(page: str) -> str:
    def x_of(lead: float) -> float:
        return round(340 + 80 * math.log2(lead), 1)

    def text(x: float, y: int, words: str, anchor: str = "start") -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{words}</text>'

    leads = {name: (peer, float(lead)) for name, peer, lead in re.findall(
        r"^\| `(\S+)` \|[^|]*\|[^|]*\| (\S+) [^|]*\| ([\d.]+)×", page, re.M)}
    bars = [(label, *leads[name]) for name, label in CHARTED.items()
            if name in leads]
    bottom = 44 + 22 * len(bars)
    shapes = ['<rect width="100%" height="100%" fill="white"/>',
              text(12, 22, "Speed against the best peer, in the same run")]
    for tick in 0.5, 1, 2, 4, 8:
        shapes += [f'<path d="M{x_of(tick)} 34V{bottom}" stroke="#ccc"/>',
                   text(x_of(tick), bottom + 16, f"{tick}×", "middle")]
    for place, (label, peer, lead) in enumerate(bars):
        y = 42 + 22 * place
        left, right = sorted([x_of(1), x_of(lead)])
        shapes += [
            text(12, y + 12, label),
            f'<rect x="{left}" y="{y}" width="{right - left:.1f}" height="15" '
            f'fill="{"#2a6f97" if lead >= 1 else "#c8553d"}"/>',
            text(right + 6, y + 12, f"{lead:g}× {peer}")]
    return ('<svg xmlns="http://www.w3.org/2000/svg" width="740" '
            f'height="{bottom + 26}" font-family="sans-serif" font-size="13">\n'
            + "".join(f"{shape}\n" for shape in shapes) + "</svg>\n")


def main() -> None:
    results = read_results(sys.stdin)
    page = revise((DOCS / "performance.md").read_text("utf-8"), results)
    (DOCS / "performance.md").write_text(page, "utf-8")
    (DOCS / "performance.svg").write_text(draw(page), "utf-8")


if __name__ == "__main__":
    main()
