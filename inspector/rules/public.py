"""The words that providers publish. A redacted report shows a name from a log only as far as it is made of these."""

import re

REDACTED = "(redacted)"

_FIELD_NAMES = """
    action additionalModelRequestFields anthropic-beta anthropic_beta args arguments betas cache_prompt cache_salt
    cachedContent call_id citations code content contents context context_management conversation data description
    document effort encrypted_content error file format function functionCall functionCallingConfig
    functionDeclarations functionResponse function_call function_declarations function_response functions
    generationConfig id image image_url images inlineData input inputSchema input_schema instructions is_error json
    messages model name output outputConfig output_config output_format parallel_tool_calls parameters
    parametersJsonSchema parts previous_interaction_id previous_response_id prompt prompt_cache_key
    prompt_cache_options provider reasoning reasoningContent reasoningText reasoning_content reasoning_effort response
    responseSchema response_format result service_tier session_id signature source speed status strict summary system
    systemInstruction system_instruction text thinking thinkingConfig thoughtSignature thread tier title toolChoice
    toolConfig toolResult toolSpec toolUse toolUseId tool_call_id tool_calls tool_choice tool_use_id tools ttl type
    url url_path user user_id verbosity x-grok-conv-id
"""
_MODEL_WORDS = """
    base chat chatgpt claude coder codestral codex command davinci deepseek devstral distill exp fable fast flash ft
    gemini gemma glm gpt grok haiku instruct it kimi large latest lite llama luna magistral max medium meta micro mini
    minimax ministral mistral mixtral mythos nano nova opus oss phi plus premier preview pro qwen reasoner small sol
    sonnet terra thinking turbo
"""
_HOST_WORDS = """
    ai amazon anthropic avian azure bedrock cerebras deepinfra fireworks google groq moonshot novita openai openrouter
    studio together unknown vertex xai zai
"""
_VALUE_WORDS = """
    act build default normal off plan rush smart
    batch cache changed compacted comparison context effort flex format found high hit input key low message messages
    minimal miss model none not previous priority prompt reasoning response service system text tier tools unavailable
    verbosity xhigh
"""
_LABEL_WORDS = """
    account agent alias app branch build channel client code cohort commit conversation country customer deployment
    endpoint env environment experiment family feature file flow host id job key language locale logged model name org
    organisation organization path plan product project prompt region release request route run service session source
    stage step tag task team tenant thread tier title trace type user variant version worker workflow workspace
"""
_LABELS = frozenset(_LABEL_WORDS.split())
_FIELDS = frozenset(_FIELD_NAMES.split())
_WORDS = frozenset(f"{_MODEL_WORDS} {_HOST_WORDS} {_VALUE_WORDS}".split())
_STEP = re.compile(r'\["(?:[^"\\]|\\.)*"\]|[^\W\d][\w-]*')
_WORD = re.compile(r"[^-_.:/ ]+")
_VERSION = re.compile(r"(?:([a-z]{2,})|[a-z]?)(?:\d{1,4}[a-z]?|20\d{6}|\d+x\d+b)")
_FINE_TUNES_OWNER = re.compile(r"^(ft:[^:]*:).+", re.DOTALL)


def public_path(path: str) -> str:
    """Any other key comes from the user's own data."""
    return _STEP.sub(lambda step: _public_step(step[0]), path)


def _public_step(step: str) -> str:
    if step in _FIELDS:
        return step
    return f".{REDACTED}" if step.startswith("[") else REDACTED


def is_public_label(name: str) -> bool:
    """Whether a label's name is made of words that any product might use."""
    return all(word.lower() in _LABELS for word in re.split(r"[-_. ]|(?<=[a-z])(?=[A-Z])", name))


def public_name(name: str) -> str:
    """A model, a host or a provider's own term, up to its first word that someone else may have chosen."""
    name = _FINE_TUNES_OWNER.sub(rf"\1{REDACTED}", name)
    for word in _WORD.finditer(name):
        version = _VERSION.fullmatch(word[0].lower())
        if (letters := version[1] if version else word[0].lower()) and letters not in _WORDS:
            return name[: word.start()] + REDACTED
    return name
