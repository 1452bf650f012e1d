import pytest
from huggingface_hub.constants import HF_HOME


@pytest.fixture
def own_cache(tmp_path_factory, monkeypatch):
    """Keeps what is computed from throwaway files out of the user's cache. Weights stay shared."""
    monkeypatch.setenv("HF_HOME", HF_HOME)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
