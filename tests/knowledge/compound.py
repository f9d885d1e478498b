"""The container of Outlook's messages and of Office files that have a password."""

import struct

SECTOR = 512
END, FREE, TABLE = 0xFFFFFFFE, 0xFFFFFFFF, 0xFFFFFFFD


def compound_file(streams):
    """With one sector for its allocation table. Its streams are all short, and so lie in the mini stream."""
    mini, mini_chain, entries = b"", [], []
    for number, (name, data) in enumerate(streams.items(), 1):
        sibling = number + 1 if number < len(streams) else FREE
        entries.append(_entry(name, 2, sibling, FREE, len(mini_chain), len(data)))
        mini += _padded(data, 64)
        mini_chain += [*range(len(mini_chain) + 1, len(mini) // 64), END]
    directory_sectors = len(streams) // 4 + 1
    root = _entry("Root Entry", 5, FREE, 1, 2 + directory_sectors, len(mini))
    body = _table(mini_chain) + _padded(b"".join([root, *entries]), SECTOR) + _padded(mini, SECTOR)
    last = len(body) // SECTOR
    chain = [TABLE, END, *range(3, 2 + directory_sectors), END, *range(3 + directory_sectors, last + 1), END]
    header = struct.pack(
        "<8s16x5H10x9I", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", 62, 3, 0xFFFE, 9, 6, 1, 2, 0, 4096, 1, 1, END, 0, 0
    )
    return header.ljust(SECTOR, b"\xff") + _table(chain) + body


def _entry(name, kind, sibling, child, start, size):
    written = f"{name}\0".encode("utf-16-le")
    return struct.pack("<64sH2B3I36xIQ", written, len(written), kind, 1, FREE, sibling, child, start, size)


def _table(chain):
    return struct.pack(f"<{len(chain)}I", *chain).ljust(SECTOR, b"\xff")


def _padded(data, size):
    return data + bytes(-len(data) % size)
