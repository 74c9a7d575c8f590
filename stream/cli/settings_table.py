"""Writes the table of settings into a page of the docs. Usage: python -m stream.cli.settings_table PAGE"""

import sys
from pathlib import Path

import click

from detectors.setting import Setting, declared
from stream.cli.commands import isowatch
from stream.cli.detection_flags import default_of
from stream.config.settings import Settings
from stream.config.syntax import choices_of, syntax_of

MARK = "<!-- `make generated` writes the rest, from the declarations. -->\n"


def with_tables(page: str) -> str:
    lines = ["", "| Setting | Default | Meaning | Models |", "|---|---|---|---|"]
    lines += map(_row, declared(Settings).values())
    lines += ["", "## Input and output", "", "| Flag | Commands | Meaning |", "|---|---|---|"]
    commands: dict[tuple[str, str], list[str]] = {}
    for name, command in isowatch.commands.items():
        for param in command.params:
            is_setting = param.name in declared(Settings) and "trees" in (other.name for other in command.params)
            if isinstance(param, click.Option) and param.expose_value and not is_setting:
                commands.setdefault((param.opts[0], param.help or ""), []).append(f"`{name}`")
    lines += (f"| `{flag}` | {', '.join(names)} | {text} |" for (flag, text), names in sorted(commands.items()))
    return page.partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


def _row(setting: Setting) -> str:
    name = f"`[{setting.name}]`" if syntax_of(setting).repeats == "table" else f"`{setting.name}`"
    default = default_of(setting)
    meaning = [setting.help]
    if choices := choices_of(setting):
        meaning.append(f"One of {', '.join(f'`{choice}`' for choice in choices)}.")
    if setting.range:
        meaning.append("From {:,} to {:,}.".format(*setting.range))
    cells = (
        f"[{name}]({setting.see})" if setting.see else name,
        default[:1].upper() + default[1:] if setting.unset or not default else f"`{default}`",
        " ".join(meaning),
        "Kept" if setting.keeps_models else "",
    )
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(with_tables(path.read_text()))
