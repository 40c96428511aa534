"""The command line, a thin layer over Library. Each command imports what is heavy only when it runs."""

from typing import Any

import click

from ..core.errors import PlaceprintError
from .db import db
from .demo import demo
from .evaluate import evaluate
from .explain import explain
from .geotag import geotag
from .locate import locate
from .manage import add, list_photos, prune, remove, status
from .options import Target
from .serve import serve
from .sql import sql


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PlaceprintError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option(
    "--db",
    "database",
    metavar="URL_OR_FOLDER",
    envvar="PLACEPRINT_DB",
    show_envvar=True,
    help="A postgresql:// URL, or a folder for an embedded server. Default: your data folder.",
)
@click.option(
    "--model",
    metavar="FOLDER|none",
    envvar="PLACEPRINT_MODEL",
    show_envvar=True,
    help="A folder with the model's weights, or none for a library without them. Default: download them once.",
)
@click.version_option(package_name="placeprint", prog_name="placeprint")
@click.pass_context
def main(context: click.Context, database: str | None, model: str | None) -> None:
    """Tell where photos were taken, by matching them against your geotagged photos.

    \b
    Example:
      placeprint geotag ~/Pictures
    """
    context.obj = Target(db=database, model=model)


for _command in (add, db, demo, evaluate, explain, geotag, list_photos, locate, prune, remove, serve, sql, status):
    main.add_command(_command)
