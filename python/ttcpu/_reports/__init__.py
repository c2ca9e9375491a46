"""Turns the library's findings, which hold addresses, into reports that name source lines."""
