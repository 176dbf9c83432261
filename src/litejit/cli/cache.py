"""`litejit cache`."""

from typing import Annotated

import typer

from litejit.cli import flags
from litejit.cli.terminal import format_size, print_json, print_line, print_table
from litejit.native import cache as store


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Delete all entries. Other files are left alone.")] = False,
    as_json: flags.Json = False,
) -> None:
    """Show or clear the cache of compiled models."""
    folder, limit = store.folder(), store.size_limit()
    deleted = store.clear() if clear else []
    files = store.files()
    entries, size = sum(not file.is_partial for file in files), sum(file.size for file in files)
    freed = sum(file.size for file in deleted)
    private = not folder.exists() or store.is_private(folder.stat())
    if as_json:
        report = {"folder": str(folder), "private": private, "entries": entries, "bytes": size, "limit_bytes": limit}
        print_json(report | {"freed_bytes": freed})
        return
    rows = [
        ("Folder", str(folder)),
        ("Entries", str(entries)),
        ("Size", f"{format_size(size)} of {format_size(limit)}"),
    ]
    print_table(rows + ([("Freed", format_size(freed))] if clear else []), "<<")
    if not private:
        print_line("The cache is not used, because another user can write to its folder.")
