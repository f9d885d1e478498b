"""The samples, slowest first."""

from statistics import median

from benchmarks.harness.tables import markdown, number
from benchmarks.routes.visitor import PLACEHOLDER, Sample, Samples

LEFT_OUT = {"POST /api/providers/starter/retry/": "it downloads a model"}


def summarise(samples: Samples) -> list[dict]:
    lines = [
        {
            "work": work,
            "who": who,
            "median_ms": median(sample.ms for sample in taken),
            "worst_ms": max(sample.ms for sample in taken),
            "cpu_ms": median(sample.cpu_ms for sample in taken),
            # Background jobs can only add to the count.
            "queries": len(_leanest(taken).statements),
            "sql": _leanest(taken).statements,
        }
        for who, done in samples.items()
        for work, taken in done.items()
    ]
    return sorted(lines, key=lambda line: -line["median_ms"])


def table(lines: list[dict]) -> str:
    figures = ("median_ms", "worst_ms", "cpu_ms", "queries")
    rows = [[line["work"], line["who"], *(number(line[name]) for name in figures)] for line in lines]
    return markdown([["Work", "Who", "Median ms", "Worst ms", "Server CPU ms", "Queries"], *rows])


def untimed(schema: dict, lines: list[dict]) -> list[str]:
    """The operations in the OpenAPI schema that no scenario reached."""
    timed = {PLACEHOLDER.sub("", line["work"].partition(" (")[0]) for line in lines}
    operations = (f"{method.upper()} {path}" for path, methods in schema["paths"].items() for method in methods)
    missed = (operation for operation in operations if PLACEHOLDER.sub("", operation) not in timed)
    return [f"{operation}: {LEFT_OUT.get(operation, 'no scenario reached it')}" for operation in missed]


def _leanest(taken: list[Sample]) -> Sample:
    return min(taken, key=lambda sample: len(sample.statements))
