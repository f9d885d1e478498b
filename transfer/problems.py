"""What can go wrong in an import. A report keeps the code, so each reader sees it in their own language."""

from dataclasses import dataclass

from django.utils.translation import gettext_lazy as _

from transfer import limits

WORDING = {
    "empty_file": _("The file is empty."),
    "not_json": _("This is neither a zip nor JSON. Choose the file that the other service's export gave you."),
    "no_conversations": _(
        "No conversations were found. Exports from ChatGPT, Claude, DeepSeek, Open WebUI, LibreChat and Longthread "
        "can be read, and so can lists of messages with “role” and “content”."
    ),
    "bad_zip": _("The zip is damaged or was not downloaded completely. Download it again."),
    "encrypted_zip": _("The zip is protected by a password. Unpack it and import the JSON inside."),
    "zip_method": _("The zip uses an unusual compression method. Unpack it and import the JSON inside."),
    "nested_zip": _("The zip holds other zips and no conversations. Unpack it and import the zip inside."),
    "zip_bomb": _(
        "The zip would unpack to more than %(unpacked_gb)s GB or %(ratio)s times its size, as a zip bomb does."
    ),
    "zip_too_many_files": _("The zip lists too many files. Unpack it and import the JSON inside."),
    "newer_version": _("This export is in a newer format than this site can read."),
    "encoding": _("The text is not UTF-8. Save the file as UTF-8 and import it again."),
    "bad_json": _("The JSON is not valid."),
    "cut_short": _("The JSON is cut short or broken here, so the rest of this file could not be read."),
    "too_deep": _("The JSON is nested more than %(nesting)s levels deep."),
    "too_large": _("The conversation is larger than %(conversation_mb)s MB or has too many parts."),
    "gave_up": _("%(in_a_row)s entries in a row were not conversations, so the rest of this file was left unread."),
    "unrecognised": _("This is not a conversation in a known format."),
    "malformed": _("It is not laid out as its format requires."),
    "no_messages": _("It has no messages with text."),
    "scattered": _("Its messages lie too far apart in the file. Sort the file by conversation."),
    "other_scope": _("It belongs to another end user. Import it from the browser or with a personal API key."),
    "id_taken": _("Its id belongs to another conversation of this account."),
    "deleted": _("You deleted it here, so it was left out."),
    "expired": _("Its time to live has passed."),
    "not_stored": _("The database refused it."),
    "no_place": _("The chat, collection or memory that it belongs in is not here."),
    "too_many_projects": _("Its project cannot be added, since there are 1,000 already."),
    "missing_file": _("The export does not contain its file."),
    "document_refused": _("This site does not take its type of file, or has no room for it."),
    "nothing_imported": _("Nothing in this file could be imported."),
    "interrupted": _("The import could not be finished. Import the file again to add the rest."),
    "long_message": _("Messages over 1 MB were split in parts, and reasoning over 1 MB was shortened."),
    "missing_image": _("Some images are not in this file, so only their names were kept."),
    "unreadable_time": _("Some times could not be read and were estimated. Write them like 2025-01-31T09:30:00Z."),
    "unreadable_field": _("Some details, such as a title or a rating, could not be read and were left out."),
    "unreadable_message": _("Some messages could not be read and were left out."),
}

FIGURES = {
    "unpacked_gb": limits.MAX_UNPACKED_BYTES >> 30,
    "ratio": limits.MAX_PACKING_RATIO,
    "nesting": f"{limits.MAX_NESTING:,}",
    "conversation_mb": limits.MAX_CONVERSATION_CHARS // 1_000_000,
    "in_a_row": f"{limits.MAX_UNREADABLE_IN_A_ROW:,}",
}


def explain(code: str) -> str:
    return str(WORDING[code]) % FIGURES


class Unreadable(Exception):
    def __init__(self, code: str, detail: str = "") -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail


@dataclass(slots=True)
class Skipped:
    """An entry that was not imported, named by its title where it has one and by its place in the file."""

    code: str
    title: str = ""
    place: str = ""
