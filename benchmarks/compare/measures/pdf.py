"""From dropping a long PDF on a chat to the first token of the answer to a question about it."""

import io
import time
from pathlib import Path

import pypdfium2
import uvloop

from benchmarks.compare import history
from benchmarks.compare.products.base import Product, patient_session

MANUAL = Path("/usr/share/debian-reference/debian-reference.en.pdf")
PAGES = 300
QUOTED_WORDS = 12


def drop_to_first_token(path: Path, product: Product) -> dict[str, float]:
    """The question quotes the middle page and is sent at once. A one-page file goes first, to load what reads them."""

    async def measure(pages: int) -> float:
        data, quote = _book(path, pages)
        chat = product.add_conversation(product.client(history.NEWCOMER), [{"role": "user", "content": "Hello."}])
        async with patient_session() as session:
            tab = await product.open_tab(session, history.NEWCOMER)
            await tab.enter(chat)
            product.service.settle()
            began = time.perf_counter()
            await tab.attach(chat, "manual.pdf", data)
            arrivals = [time.perf_counter() async for text in tab.turn(chat, f"Explain this: {quote}") if text]
        asked = [prompt for prompt in product.provider.take_prompts() if '"tools":' in prompt][-1]
        if not any(frame in asked for frame in ("<source id=", "<reference_documents>", "<attached_file")):
            raise RuntimeError(f"the file is not in the prompt: {asked[:3000]}")
        return arrivals[0] - began

    uvloop.run(measure(1))
    return {"pdf": uvloop.run(measure(PAGES))}


def _book(path: Path, pages: int) -> tuple[bytes, str]:
    """Leaves out the cover, which is a picture, and begins again if it runs out of pages."""
    source, book, saved = pypdfium2.PdfDocument(path), pypdfium2.PdfDocument.new(), io.BytesIO()
    while missing := pages - len(book):
        book.import_pages(source, list(range(1, len(source)))[:missing])
    book.save(saved)
    words = book[pages // 2].get_textpage().get_text_bounded().split()
    return saved.getvalue(), " ".join(words[len(words) // 2 :][:QUOTED_WORDS])
