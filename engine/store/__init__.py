"""All SQL: tables, postings, candidate joins and the embedded server."""
