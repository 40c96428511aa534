"""Writes docs/cli.md from the commands' own help."""

from pathlib import Path

import click

from placeprint.commands import main

FILE = Path(__file__).parents[2] / "docs" / "cli.md"
INTRODUCTION = """# The command line

Results go to stdout; progress, warnings and summaries go to stderr. The exit status is 0 when the job is done, even
with unknown answers or photos without a position, 1 when some file or step failed, and 2 for wrong usage.
[The Python API](python.md#answer) lists the fields of an answer's row. The rest of this page is the commands' help.
"""


def contexts(command=main, name="placeprint", parent=None):
    context = click.Context(command, info_name=name, parent=parent, terminal_width=110, **main.context_settings)
    yield context
    for subname, subcommand in sorted(getattr(command, "commands", {}).items()):
        yield from contexts(subcommand, subname, context)


def reference():
    return INTRODUCTION + "".join(
        f"\n## {each.command_path}\n\n```text\n{each.get_help()}\n```\n" for each in contexts()
    )


if __name__ == "__main__":
    FILE.write_text(reference())
