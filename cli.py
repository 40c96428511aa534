"""Launches the command line from a checkout."""

from placeprint.commands import main

if __name__ == "__main__":
    main()
