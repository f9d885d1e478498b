"""A scripted reply as OpenAI's Responses API and Anthropic's Messages API stream it."""

import json


def written(path, reply, body):
    events = list(STREAMS[path](reply, body))
    return [f"event: {each['type']}\ndata: {json.dumps(each, ensure_ascii=False)}\n\n".encode() for each in events]


def _texts(reply, field):
    return [delta[field] for delta in reply.deltas() if field in delta]


def _counts(reply):
    """Prompt, completion, cached, written and reasoning tokens, from a script that gives them as OpenAI's chat does."""
    usage = reply.usage or {}
    given, made = usage.get("prompt_tokens_details", {}), usage.get("completion_tokens_details", {})
    return (
        *(usage.get(name, 0) for name in ("prompt_tokens", "completion_tokens")),
        *(given.get(name, 0) for name in ("cached_tokens", "cache_write_tokens")),
        made.get("reasoning_tokens", 0),
    )


def anthropic_events(reply, body):
    prompt, completion, cached, new, thinking = _counts(reply)
    usage = {"input_tokens": prompt - cached - new, "output_tokens": 1}
    usage |= {"cache_read_input_tokens": cached, "cache_creation_input_tokens": new}
    message = {"id": "msg_fake", "type": "message", "role": "assistant", "model": body["model"], "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    yield {"type": "ping"}
    blocks = []
    if reply.reasoning or reply.signature:
        deltas = [{"type": "thinking_delta", "thinking": text} for text in _texts(reply, "reasoning_content")]
        deltas.append({"type": "signature_delta", "signature": reply.signature})
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if reply.text:
        deltas = [{"type": "text_delta", "text": text} for text in _texts(reply, "content")]
        blocks.append(({"type": "text", "text": ""}, deltas))
    for call in reply.calls():
        name, arguments = call["function"].values()
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in (arguments[:5], arguments[5:])]
        blocks.append(({"type": "tool_use", "id": call["id"], "name": name, "input": {}}, deltas))
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    if reply.error:
        yield {"type": "error", "error": {"type": "overloaded_error"} | reply.error_body()["error"]}
    elif reply.finish_reason and not reply.cut:
        reasons = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use", "content_filter": "refusal"}
        usage = {"output_tokens": completion, "output_tokens_details": {"thinking_tokens": thinking}}
        ending = {"stop_reason": reasons[reply.reason()]}
        if reply.stop_sequence:
            ending = {"stop_reason": "stop_sequence", "stop_sequence": reply.stop_sequence}
        yield {"type": "message_delta", "delta": ending, "usage": usage}
        yield {"type": "message_stop"}


def responses_events(reply, body):
    for number, (kind, fields) in enumerate(_responses_events(reply, body)):
        yield {"type": f"response.{kind}", "sequence_number": number, **fields}


def _responses_events(reply, body):
    response = {"id": "resp_fake", "object": "response", "created_at": 0, "model": body["model"], "output": []}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    yield "created", {"response": response | {"status": "in_progress"}}
    output = []
    for begun, finished, deltas in _responses_items(reply):
        place = {"output_index": len(output)}
        yield "output_item.added", place | {"item": finished | begun}
        yield from ((kind, place | {"item_id": finished["id"]} | fields) for kind, fields in deltas)
        yield "output_item.done", place | {"item": finished}
        output.append(finished)
    prompt, completion, cached, new, reasoning = _counts(reply)
    usage = {"input_tokens": prompt, "output_tokens": completion, "total_tokens": prompt + completion}
    usage["input_tokens_details"] = {"cached_tokens": cached, "cache_write_tokens": new}
    usage["output_tokens_details"] = {"reasoning_tokens": reasoning}
    response = response | {"output": output, "usage": usage}
    if reply.error:
        error = {"code": "server_error"} | reply.error_body()["error"]
        yield "failed", {"response": response | {"status": "failed", "error": error}}
    elif cause := {"length": "max_output_tokens", "content_filter": "content_filter"}.get(reply.finish_reason):
        yield "incomplete", {"response": response | {"status": "incomplete", "incomplete_details": {"reason": cause}}}
    elif reply.finish_reason and not reply.cut:
        yield "completed", {"response": response | {"status": "completed"}}


def _responses_items(reply):
    """How each differs as it begins, the finished item, and the events between."""
    if reply.reasoning or reply.signature:
        pieces = _texts(reply, "reasoning_content")
        item = {"id": "rs_fake", "type": "reasoning", "encrypted_content": reply.signature}
        item["summary"] = [{"type": "summary_text", "text": "".join(pieces)}] if pieces else []
        deltas = [("reasoning_summary_text.delta", {"summary_index": 0, "delta": text}) for text in pieces]
        yield {"summary": [], "encrypted_content": reply.signature[:2]}, item, deltas
    if pieces := _texts(reply, "content"):
        item = {"id": "msg_fake", "type": "message", "role": "assistant", "status": "completed"}
        item["content"] = [{"type": "output_text", "text": "".join(pieces), "annotations": []}]
        item |= {"phase": "commentary"} if reply.tool_calls else {}
        deltas = [("output_text.delta", {"content_index": 0, "delta": text, "logprobs": []}) for text in pieces]
        yield {"content": [], "status": "in_progress"}, item, deltas
    for call in reply.calls():
        item = {"id": f"fc_{call['id']}", "type": "function_call", "call_id": call["id"], **call["function"]}
        yield {"arguments": ""}, item, [("function_call_arguments.delta", {"delta": item["arguments"]})]


STREAMS = {"/v1/messages": anthropic_events, "/v1/responses": responses_events}


def marked_prefixes(body):
    """Each block as a cache would compare it, and where the marks are."""
    blocks, marks = [], []
    for message in [{"content": body.get("system", [])}, *(body.get("messages") or body["input"])]:
        content = message.get("content") or message.get("output") or []
        for block in [{"text": content}] if isinstance(content, str) else content:
            blocks.append(block.get("text") or block.get("id") or block.get("tool_use_id"))
            if block.keys() & {"cache_control", "prompt_cache_breakpoint"}:
                marks.append(tuple(blocks))
    return marks
