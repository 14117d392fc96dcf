"""The providers that pixelagent supports, and the environment variables that steer their SDKs."""

import importlib
import os
import uuid

KEY_VARIABLES = {
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY",),
    "gemini": ("GEMINI_API_KEY",),
    "bedrock": ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
}
PROVIDERS = tuple(KEY_VARIABLES)
SYSTEM_PROMPT = "Answer in one short sentence."

_SDK_PREFIXES = ("OPENAI_", "ANTHROPIC_", "GEMINI_", "GOOGLE_", "BEDROCK_", "AWS_")
_AWS_REGION = "us-east-1"


def new_agent(provider, **options):
    """Construct an agent, under a name of its own unless one is given."""
    # Imported late, so that one provider's broken import leaves the other three testable.
    agent_class = importlib.import_module(f"pixelagent.{provider}").Agent
    defaults = {"name": f"{provider}_{uuid.uuid4().hex[:8]}", "system_prompt": SYSTEM_PROMPT}
    return agent_class(**(defaults | options))


def chat_with_default_model(provider):
    """Take the turn that pixelagent's README shows, which names no model."""
    return new_agent(provider).chat("Say hello.")


def disable_instance_metadata():
    """Keep boto3 from asking the cloud's metadata service when it finds no credentials."""
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


def use_real_providers():
    if not os.environ.get("AWS_DEFAULT_REGION"):
        os.environ["AWS_DEFAULT_REGION"] = os.environ.get("AWS_REGION") or _AWS_REGION


def use_stand_in(url):
    """Replace every real key and provider setting of this process with the stand-in's."""
    for name in [name for name in os.environ if name.startswith(_SDK_PREFIXES)]:
        del os.environ[name]
    disable_instance_metadata()
    os.environ.update({name: "dummy" for names in KEY_VARIABLES.values() for name in names})
    os.environ.update(
        OPENAI_BASE_URL=f"{url}/openai/v1",
        ANTHROPIC_BASE_URL=f"{url}/anthropic",
        GOOGLE_GEMINI_BASE_URL=f"{url}/gemini",
        AWS_ENDPOINT_URL=f"{url}/bedrock",
        AWS_DEFAULT_REGION=_AWS_REGION,
        AWS_MAX_ATTEMPTS="1",
        # boto3 also looks for keys in these files.
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        BOTO_CONFIG=os.devnull,
        NO_PROXY="127.0.0.1",
        no_proxy="127.0.0.1",
    )


def remove_keys():
    for names in KEY_VARIABLES.values():
        for name in names:
            os.environ.pop(name, None)


def missing_keys(provider):
    # CI systems pass an unset secret as an empty string.
    return [name for name in KEY_VARIABLES[provider] if not os.environ.get(name)]
