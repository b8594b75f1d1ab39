"""Inspect's chat messages: without their random ids for comparing, and in OpenAI's shape for replaying."""

import json
from typing import Any

from litmus_action.model.transcript import Message
from litmus_action.readers.base import jsonfile
from litmus_action.readers.inspect.shapes import ChatMessage, Sample

ATTACHMENT = "attachment://"
_MEDIA = ("image", "audio", "video", "document")


def text_of(message: ChatMessage) -> str:
    if message.error:
        return f"Error: {message.error.message}"
    if isinstance(message.content, str):
        return message.content
    return "\n".join(str(part.get("text", "")) for part in message.content if part.get("type") == "text")


def gist(message: ChatMessage) -> object:
    parts = () if isinstance(message.content, str) else message.content
    media = [part[kind] for part in parts for kind in _MEDIA if kind in part]
    return message.role, text_of(message), media, [(call.function, call.arguments) for call in message.tool_calls or ()]


def completion_of(sample: Sample) -> str:
    """The final answer. An agent may leave it in the output, in the conversation, or both."""
    output = sample.output
    if output and output.completion:
        return output.completion
    if output and output.choices and output.choices[0].message:
        return text_of(output.choices[0].message)
    last = sample.messages[-1] if sample.messages else None
    return text_of(last) if last and last.role == "assistant" else ""


def transcript_of(sample: Sample, file: str) -> tuple[list[Message], Message]:
    """What the target was sent up to its last reply, and that reply."""
    given = [ChatMessage("user", sample.input)] if isinstance(sample.input, str) else sample.input
    messages = resolved([_as_openai(message) for message in sample.messages or given], sample, file)
    replies = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    if replies and replies[-1] >= len(given):  # earlier ones are part of the probe
        return messages[: replies[-1]], messages[replies[-1]]
    return messages, {"role": "assistant", "content": completion_of(sample)}


def _as_openai(message: ChatMessage) -> Message:
    shaped: Message = {"role": message.role, "content": text_of(message)}
    parts = [] if isinstance(message.content, str) else message.content
    if images := [{"type": "image_url", "image_url": {"url": part["image"]}} for part in parts if "image" in part]:
        shaped["content"] = [{"type": "text", "text": shaped["content"]}, *images]
    if message.role == "tool":
        shaped["tool_call_id"] = message.tool_call_id
    for call in message.tool_calls or ():
        function = {"name": call.function, "arguments": json.dumps(call.arguments or {}, ensure_ascii=False)}
        shaped.setdefault("tool_calls", []).append({"id": call.id, "type": "function", "function": function})
    return shaped


def resolved(value: Any, sample: Sample, file: str) -> Any:
    """`value` with the long texts that Inspect moved to the sample's attachments put back."""
    if ATTACHMENT not in repr(value):
        return value
    attachments = jsonfile.decode(bytes(sample.attachments), object, file)

    def walk(item: Any) -> Any:
        if isinstance(item, str) and item.startswith(ATTACHMENT):
            return attachments.get(item.removeprefix(ATTACHMENT), item)  # type: ignore[attr-defined]
        if isinstance(item, dict):
            return {key: walk(inner) for key, inner in item.items()}
        return [walk(inner) for inner in item] if isinstance(item, list) else item

    return walk(value) if isinstance(attachments, dict) else value
