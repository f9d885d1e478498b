"""Runs the model's code in Monty, a Python that has no files and no network, in a process of its own."""

import asyncio
from contextlib import AsyncExitStack
from typing import Any

import pydantic_monty as monty

from conversations.context.text import prompt_text
from conversations.toolbox import Caller, Result, ToolError
from tools.python.outputs import Outputs
from tools.python.tables import Tables

SECONDS = 10
MEMORY_BYTES = 256 * 2**20
PRINTED_BYTES = 2**20
MOST_AT_ONCE = 3

_places = asyncio.Semaphore(MOST_AT_ONCE)


async def run(caller: Caller, code: str) -> Result:
    printed, outputs = monty.CollectString(PRINTED_BYTES), Outputs()
    async with _places, AsyncExitStack() as stack:
        tables = Tables(caller, code, stack, SECONDS, MEMORY_BYTES)
        pool = await stack.enter_async_context(monty.AsyncMonty(max_processes=1))
        session = pool.checkout(
            limits={"max_feed_duration_secs": SECONDS, "max_memory": MEMORY_BYTES},
            os_policy={"sleep": "zero", "timezone": str(caller.user.zone)},
        )
        try:
            await (await stack.enter_async_context(session)).feed_run(prompt_text(__file__, "prelude"))
            state = await session.feed_start(code, print_callback=printed)
            while not isinstance(state, monty.MontyComplete):
                state = await _resume(state, tables, outputs)
        except monty.MontyError as error:
            raise ToolError(printed.output + _explained(error)) from None
    # As in a notebook, a last expression is shown.
    text = printed.output + await asyncio.to_thread(_shown, state.output)
    lines = [text.rstrip("\n") or ("" if outputs.files else "It printed nothing."), outputs.note]
    return Result("\n".join(filter(None, lines)), sources=tables.sources, files=outputs.files)


async def _resume(state: Any, tables: Tables, outputs: Outputs) -> Any:
    """By hand, since Monty would make the code await a function that does not block the server."""
    name = getattr(state, "function_name", None)
    if name not in ("_sql", "_save", "_chart") or state.is_os_function:
        return await state.resume_auto()
    try:
        if not all(isinstance(each, str) for each in state.args):
            raise TypeError("It takes text.")
        keep: Any = outputs.save if name == "_save" else outputs.chart
        value = await (tables.query(*state.args) if name == "_sql" else asyncio.to_thread(keep, *state.args))
    except (ValueError, TypeError) as error:
        return await state.resume({"exception": ValueError(str(error))})
    return await state.resume({"return_value": value})


def _shown(value: object) -> str:
    try:
        text = "" if value is None else str(value)
    except (ValueError, RecursionError):
        text = None
    return "(Its last value is too large to show.)" if text is None or len(text) > PRINTED_BYTES else text


def _explained(error: monty.MontyError) -> str:
    if isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError):
        return error.display()
    return f"The code was stopped. It may take {SECONDS} s and {MEMORY_BYTES >> 20} MB."
