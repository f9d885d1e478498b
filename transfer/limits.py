"""What an import may bring, and how often an export may be made. docs/users/import-export.md states them too."""

MAX_WAITING_IMPORTS = 500
MAX_WAITING_BYTES = 8 << 30
MAX_UNPACKED_BYTES = 16 << 30
# Chat history packs about 5 to 1, and very repetitive history 200 to 1; a zip bomb reaches 1,000.
MAX_PACKING_RATIO = 500
RATIO_APPLIES_ABOVE_BYTES = 16 << 20
MAX_ZIP_DIRECTORY_BYTES = 24 << 20

# One conversation is parsed whole, so these two bound an import's memory.
MAX_CONVERSATION_CHARS = 64_000_000
MAX_CONVERSATION_VALUES = 5_000_000
# LibreChat nests each message inside the one before it, at two levels a message.
MAX_NESTING = 25_000

MAX_UNREADABLE_IN_A_ROW = 1_000
MAX_NAMED_IN_REPORT = 1_000

EXPORTS_PER_HOUR = 30
