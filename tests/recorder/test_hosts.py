"""The proxy opens no connection but a model host's."""

import pytest

from inspector.recorder.hosts import ModelHosts


@pytest.mark.parametrize("host", ["bedrock-runtime.eu-west-1.amazonaws.com", "openrouter.ai", "api.moonshot.cn"])
def test_a_model_host_is_opened(host):
    assert host in ModelHosts([])


@pytest.mark.parametrize("host", ["bedrock-logs.s3.amazonaws.com", "notopenrouter.ai", "api.moonshot.example.com"])
def test_a_host_that_only_looks_like_one_is_not(host):
    assert host not in ModelHosts([])
