"""`python -m placeprint`."""

from .commands import main

main(prog_name="placeprint")
