"""The command line of tools/benchmark."""

import argparse
import os
import resource
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from . import bulk, chart, figures, scale, table, width
from .lab import LOAD_CORE, REPOSITORY, Lab

SECTIONS = {"table": {**table.ROWS, **bulk.ROWS}, "width": width.ROWS, "scale": scale.ROWS}
DESCRIPTION = """Measures Bloomgrid and a RESP peer in turn, on the same keys, and prints Markdown
tables. Servers get the first core and the load the second. A whole run takes about a quarter of an
hour, 18 GiB of memory and 15 GiB of disk. Each row is saved as it ends; the tables show every
saved row. The exit status is 1 if a row could not be run, and 0 if it only missed its target."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/benchmark",
        description=DESCRIPTION,
        epilog=" ".join(f"Rows of {name}: {', '.join(rows)}." for name, rows in SECTIONS.items()),
    )
    names = [name for section, rows in SECTIONS.items() for name in (section, *rows)]
    add = parser.add_argument
    add("--peer-command", metavar="'CMD {port} {dir}'", default="",
        help="becomes the peer (by exec), on that loopback port, with its data in that folder")
    add("--only", nargs="*", metavar="ROW", choices=names, default=list(SECTIONS),
        help="run these rows or sections; with none, just show what is saved")
    add("--runs", type=int, default=5, metavar="N",
        help="for each median (default 5); at most 3 for width and scale, and 1 for long rows")
    add("--results", type=Path, metavar="DIR", help="default: build/benchmark, or benchmark-toy")
    add("--chart", type=Path, metavar="FILE", help="draw the table's saved ratios as an SVG")
    add("--scratch", type=Path, metavar="DIR", default=Path(tempfile.gettempdir()),
        help="for the servers' data, on the disk to be measured (default: $TMPDIR)")
    add("--program", type=Path, metavar="FILE", default=REPOSITORY / "build/bloomgrid")
    add("--toy", action="store_true", help="shrink everything, to see that it works")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    if arguments.only and not arguments.program.is_file():
        parser.error(f"there is no {arguments.program}; tools/quickstart builds it")
    if arguments.only == list(SECTIONS) and not arguments.peer_command:
        parser.error("give --peer-command, or --only with the rows that need no peer, if any")
    return arguments


def measure(arguments: argparse.Namespace, results: Path) -> list[str]:
    """Runs and saves the chosen rows. Returns those that failed, which keep no older result."""
    failed = []
    os.sched_setaffinity(0, LOAD_CORE)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with ExitStack() as lasting:
        runs = 1 if arguments.toy else arguments.runs
        lab = Lab(arguments.program.resolve(), arguments.peer_command, arguments.scratch.resolve(),
                  runs, arguments.toy, lasting)
        for section, rows in SECTIONS.items():
            for name, row in rows.items():
                if not {section, name} & set(arguments.only):
                    continue
                start, path = time.monotonic(), results / f"{name}.json"
                try:
                    found = row(lab)
                    figures.save(path, found)
                    outcome = "".join("\n  " + "  ".join(figures.cells(f)) for f in found)
                except Exception as error:
                    failed.append(name)
                    path.unlink(missing_ok=True)
                    outcome = f" FAILED: {type(error).__name__}: {error}"
                print(f"{name}, {time.monotonic() - start:.1f} s:{outcome}", file=sys.stderr)
    return failed


def main() -> int:
    arguments = parse_arguments()
    default_results = REPOSITORY / "build" / ("benchmark-toy" if arguments.toy else "benchmark")
    results: Path = arguments.results or default_results
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that these too stop the servers
        signal.signal(number, signal.default_int_handler)
    try:
        failed = measure(arguments, results)
        saved = {
            section: [figure for name in rows for figure in figures.load(results / f"{name}.json")]
            for section, rows in SECTIONS.items()
        }
        for section, found in saved.items():
            if found:
                print(f"## {section.capitalize()}\n\n{figures.markdown(found)}\n")
        if arguments.chart:
            arguments.chart.write_text(chart.svg(saved["table"]))
        if failed:
            raise ValueError(f"these rows failed: {' '.join(failed)}")
    except (KeyboardInterrupt, OSError, ValueError) as error:
        print(f"error: {str(error) or 'interrupted'}", file=sys.stderr)
        return 1
    return 0
