"""Tells when a PDF's fonts give other characters than those that its page shows."""

import re

UNASSIGNED = re.compile("[\x00-\x08\x0e-\x1f\x80-\x9f\ue000-\uf8ff\ufffd\U000f0000-\U0010ffff]")
ACCENTED = re.compile("[\xa1-\u024f]")
HAN = re.compile("[\u3400-\u9fff]")
NOT_LETTERS = bytes(set(range(256)) - set(range(ord("a"), ord("z") + 1)))
SAMPLE = 1000
FEWEST = 20


def looks_garbled(text: str) -> bool:
    """It may err towards yes: OCR then confirms the text."""
    sample = "".join(text[:SAMPLE].split())
    if len(UNASSIGNED.findall(sample)) > len(sample) / 5:
        return True
    if len(sample) < FEWEST:
        return False
    han = "".join(HAN.findall(sample))
    if len(han) > len(sample) / 2:
        common = max(len(han.encode(encoding, "ignore")) for encoding in ("gb2312", "big5", "shift_jis")) / 2
        return common < len(han) * 0.8
    letters = sample.lower().encode().translate(None, NOT_LETTERS)
    vowels = len(letters) - len(letters.translate(None, b"aeiouy"))
    has_few_vowels = len(letters) > len(sample) * 0.6 and vowels < len(letters) * 0.25
    return has_few_vowels or len(ACCENTED.findall(sample)) > len(sample) / 2


def confirms(recognised: str, extracted: str) -> bool:
    """Whether most of what OCR saw is in the text that was extracted, which is then the more exact of the two."""
    seen, held = (_triples("".join(text.split()).lower()) for text in (recognised, extracted))
    return len(seen & held) >= len(seen) * 0.7


def _triples(text: str) -> set[str]:
    return {text[start : start + 3] for start in range(len(text) - 2)}
