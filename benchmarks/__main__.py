"""Runs the named benchmarks, or all, and prints the table of docs/reference/performance.md."""

import importlib
import os
import platform
import sys

NAMES = (
    "quick_commands",
    "restart",
    "flood",
    "latency",
    "idle",
    "idle_dashboard",
    "long_transcript",
    "scale",
    "surveys",
    "large_repository",
    "search",
    "sandbox",
    "sandbox_download",
    "page",
    "workflows",
    "cluster",
)


def main(names):
    if not set(names) <= set(NAMES):
        sys.exit(f"The benchmarks are: {' '.join(NAMES)}")
    system = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    print(f"{system}, {os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}\n")
    print("| what | figure | target | | from |\n|---|---|---|---|---|", flush=True)
    missed = 0
    for name in names or NAMES:
        for figure in importlib.import_module(f"benchmarks.{name}").measure():
            print(figure.row, flush=True)
            missed += not figure.is_met
    print(f"\nTargets missed: {missed}.")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
