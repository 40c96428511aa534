"""One column of a library's table, in rising order."""

from support.databases import query


def column(library, name, table):
    return [row[name] for row in query(library.database.url, f"SELECT {name} FROM placeprint.{table} ORDER BY 1")]
