import os

import pytest
from hypothesis import HealthCheck, settings

from inspector.basics.setbacks import Setbacks

settings.register_profile(
    "quick", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
os.environ.pop("NO_COLOR", None)
_NOTE = Setbacks.note


@pytest.fixture(autouse=True, scope="session")
def isolated(tmp_path_factory):
    """No test needs the network, the user's cache or a real provider."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PROMPT_DIFF_TOKENIZER", "rough")
        patch.setenv("HF_HUB_OFFLINE", "1")
        for name in ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(autouse=True, scope="session")
def without_ctok():
    """It installs only on Python 3.12 and later, and the tests expect the same counts on every version."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("inspector.tokens.close_counter.find_spec", lambda name: None)
        yield


@pytest.fixture(autouse=True, scope="session")
def no_error_is_swallowed():
    """The product carries on without a part that fails, which would let a test pass over the fault."""

    def fail(setbacks, part, error):
        raise error

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Setbacks, "note", fail)
        yield


@pytest.fixture
def carrying_on(monkeypatch):
    """For the tests of that carrying on."""
    monkeypatch.setattr(Setbacks, "note", _NOTE)
