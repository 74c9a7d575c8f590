"""Print every speed and memory figure as Markdown. Name SECTIONS to measure only those."""

import os
import platform
import time
from importlib import import_module

import click
from threadpoolctl import threadpool_limits

from benchmarks.lab import QUICK, Lab

SECTIONS = ("drain", "forest", "live", "memory", "growth", "start", "interfaces", "arrays")


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
@click.option("--quick", is_flag=True, help=f"One round on {QUICK} times less data, to see that all of it works.")
def main(sections: tuple[str, ...], quick: bool) -> None:
    modules = {name: import_module(f"benchmarks.{name}") for name in sections or SECTIONS}
    machine = f"{os.cpu_count()} cores, {platform.machine()}, load {os.getloadavg()[0]:.1f} at the start"
    print(f"Python {platform.python_version()} on {machine}.", "Quick sizes: start-up dominates." * quick)
    with Lab(quick) as lab, threadpool_limits(1):
        lab.compile()
        for name, module in modules.items():
            began = time.monotonic()
            module.report(lab)
            click.echo(f"\n({name} took {time.monotonic() - began:.0f} s)", err=True)


if __name__ == "__main__":
    main()
