"""How each provider's HTTP API spells a request, an answer, a tool call and an unknown model.

A setting is read only from the place where the real API reads it, so one that is sent anywhere
else comes out as None.
"""

import base64
import json
import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from urllib.parse import unquote

QUOTA = "1000000"


@dataclass(frozen=True)
class Request:
    model: str
    system: str | None
    text: str  # of all other messages, in the order sent
    images: list[bytes]
    tools: list[str]
    temperature: float | None
    max_tokens: int | None
    stop: list[str] | None


@dataclass(frozen=True)
class Response:
    body: dict
    status: int = 200
    headers: dict = field(default_factory=dict)


def _blocks(content):
    return [{"text": content}] if isinstance(content, str) else content


def _message_blocks(messages, key="content"):
    return [block for message in messages for block in _blocks(message[key])]


def _text(blocks):
    return "\n".join(block["text"] for block in blocks if "text" in block)


class OpenAI:
    route = re.compile(r"/openai/v1/chat/completions")

    def read(self, body):
        system = [message for message in body["messages"] if message["role"] == "system"]
        blocks = _message_blocks(m for m in body["messages"] if m["role"] != "system")
        urls = [block["image_url"]["url"] for block in blocks if "image_url" in block]
        return Request(
            model=body["model"],
            system=_text(_message_blocks(system)) or None,
            text=_text(blocks),
            images=[base64.b64decode(url.partition(";base64,")[2]) for url in urls],
            tools=[tool["function"]["name"] for tool in body.get("tools", [])],
            temperature=body.get("temperature"),
            max_tokens=body.get("max_completion_tokens", body.get("max_tokens")),
            stop=body.get("stop"),
        )

    def answer(self, model, text):
        return self._completion(model, "stop", content=text, tool_calls=None)

    def call_tool(self, model, name, arguments):
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"id": "call_1", "type": "function", "function": function}
        return self._completion(model, "tool_calls", content=None, tool_calls=[call])

    def unknown_model(self, model):
        error = {
            "message": f"The model `{model}` does not exist or you do not have access to it.",
            "type": "invalid_request_error",
            "param": None,
            "code": "model_not_found",
        }
        return Response({"error": error}, 404)

    def _completion(self, model, finish_reason, **message):
        choice = {
            "index": 0,
            "message": {"role": "assistant", **message},
            "finish_reason": finish_reason,
        }
        body = {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1,
            "model": model,
            "choices": [choice],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }
        # Pixeltable schedules its requests by these, and old releases fail without them.
        headers = {
            f"x-ratelimit-{figure}-{resource}": value
            for resource in ("requests", "tokens")
            for figure, value in (("limit", QUOTA), ("remaining", QUOTA), ("reset", "1s"))
        }
        return Response(body, headers=headers)


class Anthropic:
    route = re.compile(r"/anthropic/v1/messages")

    def read(self, body):
        blocks = _message_blocks(body["messages"])
        return Request(
            model=body["model"],
            system=_text(_blocks(body.get("system", []))) or None,
            text=_text(blocks),
            images=[base64.b64decode(b["source"]["data"]) for b in blocks if "source" in b],
            tools=[tool["name"] for tool in body.get("tools", [])],
            temperature=body.get("temperature"),
            max_tokens=body.get("max_tokens"),
            stop=body.get("stop_sequences"),
        )

    def answer(self, model, text):
        return self._message(model, "end_turn", {"type": "text", "text": text})

    def call_tool(self, model, name, arguments):
        block = {"type": "tool_use", "id": "toolu_1", "name": name, "input": arguments}
        return self._message(model, "tool_use", block)

    def unknown_model(self, model):
        error = {"type": "not_found_error", "message": f"model: {model}"}
        return Response({"type": "error", "error": error}, 404)

    def _message(self, model, stop_reason, block):
        body = {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [block],
            "stop_reason": stop_reason,
            "stop_sequence": None,
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
        reset = f"{datetime.now(timezone.utc) + timedelta(seconds=2):%Y-%m-%dT%H:%M:%SZ}"
        headers = {
            f"anthropic-ratelimit-{resource}-{figure}": value
            for resource in ("requests", "input-tokens", "output-tokens")
            for figure, value in (("limit", QUOTA), ("remaining", QUOTA), ("reset", reset))
        }
        return Response(body, headers=headers)


class Gemini:
    route = re.compile(r"/gemini/v1\w*/models/(?P<model>[^:]+):generateContent")

    def read(self, body, model):
        parts = _message_blocks(body["contents"], "parts")
        config = body.get("generationConfig", {})
        return Request(
            model=model,
            system=_text(body.get("systemInstruction", {}).get("parts", [])) or None,
            text=_text(parts),
            images=[
                base64.urlsafe_b64decode(part["inlineData"]["data"])
                for part in parts
                if "inlineData" in part
            ],
            tools=[
                function["name"]
                for tool in body.get("tools", [])
                for function in tool["functionDeclarations"]
            ],
            temperature=config.get("temperature"),
            max_tokens=config.get("maxOutputTokens"),
            stop=config.get("stopSequences"),
        )

    def answer(self, model, text):
        return self._candidate(model, {"text": text})

    def call_tool(self, model, name, arguments):
        return self._candidate(model, {"functionCall": {"name": name, "args": arguments}})

    def unknown_model(self, model):
        message = f"models/{model} is not found for API version v1beta."
        return Response({"error": {"code": 404, "message": message, "status": "NOT_FOUND"}}, 404)

    def _candidate(self, model, part):
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
        return Response({"candidates": [candidate], "usageMetadata": usage, "modelVersion": model})


class Bedrock:
    route = re.compile(r"/bedrock/model/(?P<model>[^/]+)/converse")

    def read(self, body, model):
        blocks = _message_blocks(body["messages"])
        config = body.get("inferenceConfig", {})
        tools = body.get("toolConfig", {}).get("tools", [])
        return Request(
            model=unquote(model),
            system=_text(body.get("system", [])) or None,
            text=_text(blocks),
            images=[
                base64.b64decode(block["image"]["source"]["bytes"])
                for block in blocks
                if "image" in block
            ],
            tools=[tool["toolSpec"]["name"] for tool in tools],
            temperature=config.get("temperature"),
            max_tokens=config.get("maxTokens"),
            stop=config.get("stopSequences"),
        )

    def answer(self, model, text):
        return self._output("end_turn", {"text": text})

    def call_tool(self, model, name, arguments):
        use = {"toolUseId": "tooluse_1", "name": name, "input": arguments}
        return self._output("tool_use", {"toolUse": use})

    def unknown_model(self, model):
        body = {"message": "The provided model identifier is invalid."}
        return Response(body, 400, {"x-amzn-ErrorType": "ValidationException"})

    def _output(self, stop_reason, block):
        body = {
            "output": {"message": {"role": "assistant", "content": [block]}},
            "stopReason": stop_reason,
            "usage": {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2},
            "metrics": {"latencyMs": 1},
        }
        return Response(body)


WIRE_FORMATS = (OpenAI(), Anthropic(), Gemini(), Bedrock())
