"""The embedded server, and the only code that needs POSIX."""
