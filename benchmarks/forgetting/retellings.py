"""How many retellings that share no word with their source are withheld, and how many unrelated sentences are not."""

import os
import tempfile
from collections import Counter
from pathlib import Path

import django


def main() -> None:
    os.environ.update(DJANGO_SETTINGS_MODULE="chatsite.settings", LONGTHREAD_DATA_DIR=tempfile.mkdtemp())
    django.setup()
    from conversations.actions.forgetting import Loss
    from forgetting.claims import Claims, sentences_of
    from forgetting.paraphrases import Paraphrases
    from providers.embeddings import prepare_embedder

    lines = [line for line in Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines() if line[0] != "#"]
    counts, embedder = Counter[tuple[str, str, bool]](), prepare_embedder()
    for number, line in enumerate(lines, 1):
        source, question, *groups = line.split(" | ")
        claims = Claims(Loss([("private", source)]))
        meaning = Paraphrases(embedder, claims, "")
        for kind, group in zip(("retellings", "unrelated"), groups, strict=True):
            for text in group.split(" / "):
                sentences = list(sentences_of(text))
                by_words = any(any(claims.matches(each)) for each in sentences)
                if not (by_words and kind == "retellings"):
                    is_withheld = by_words or any(meaning.retold(sentences, question))
                    counts["tuned on" if number % 2 else "held out", kind, is_withheld] += 1
    for half in ("tuned on", "held out"):
        for kind in ("retellings", "unrelated"):
            withheld, total = counts[half, kind, True], counts[half, kind, True] + counts[half, kind, False]
            print(f"{half}: {withheld} of {total} {kind} are withheld ({withheld / total:.0%})")


if __name__ == "__main__":
    main()
