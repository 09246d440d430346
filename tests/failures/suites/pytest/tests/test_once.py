from pathlib import Path


def test_needs_a_warm_cache():
    warm = Path("cache").exists()
    Path("cache").touch()
    assert warm
