"""Lists each regular expression, and each function of one text, whose time grows faster than its input."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterator

from benchmarks.harness.service import ROOT
from benchmarks.patterns import finding, growth, inputs

# Of the shapes that its module's patterns give, so many for each function.
SHAPES_PER_FUNCTION = 60


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.patterns", description=__doc__)
    parser.add_argument("paths", nargs="*", default=[""], help="only files whose path starts with one of these")
    paths = tuple(str(ROOT / each) for each in parser.parse_args().paths)
    counts, faults = {"patterns in Python": 0, "patterns in the page": 0, "functions": 0}, 0
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(LONGTHREAD_DATA_DIR=folder, DATABASE_URL="", REDIS_URL="")
        for kind, name, seconds, shapes in subjects(paths):
            counts[kind] += 1
            if found := growth.first_fault(seconds, shapes):
                faults += 1
                times = f"{found.short_seconds * 1000:,.0f} ms, then {found.long_seconds * 1000:,.0f} ms"
                print(f"{name}: {found.shape} takes {times}", flush=True)
    checked = ", ".join(f"{count} {kind}" for kind, count in counts.items())
    print(f"Checked at {growth.SHORT:,} and {growth.LONG:,} characters: {checked}. Worse than linear: {faults}")
    sys.exit(faults > 0)


def subjects(paths: tuple[str, ...]) -> Iterator[tuple[str, str, Callable[..., float], list[inputs.Shape]]]:
    modules, patterns = finding.load_product()
    shapes = {each: inputs.shapes_for(each) for each in patterns if str(each.file).startswith(paths)}
    for pattern in shapes:
        yield "patterns in Python", str(pattern), growth.in_python(pattern), shapes[pattern]
    with growth.Node() as node:
        for pattern in finding.page_patterns():
            if str(pattern.file).startswith(paths):
                yield "patterns in the page", str(pattern), node.timing(pattern), inputs.shapes_for(pattern)
    for module in (each for each in modules if str(each.__file__).startswith(paths)):
        own = [shape for pattern in shapes if str(pattern.file) == module.__file__ for shape in shapes[pattern]]
        spread = own[:: len(own) // SHAPES_PER_FUNCTION + 1]
        for function in finding.text_functions(module):
            yield "functions", f"{module.__name__}.{function.__name__}", growth.timing(function), inputs.COMMON + spread


if __name__ == "__main__":
    main()
