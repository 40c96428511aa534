"""Backups, checks and Citus."""
