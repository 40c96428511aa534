"""Runs the command line in this process, where the model is already loaded."""

import json

from click.testing import CliRunner

from placeprint.commands import main


def run(db, *arguments, status=0):
    result = CliRunner().invoke(main, ["--db", str(db), *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def rows(db, *arguments, status=0):
    result = run(db, *arguments, "--format", "jsonl", status=status)
    return [json.loads(line) for line in result.stdout.splitlines()]
