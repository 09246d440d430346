import pytest


@pytest.mark.parametrize("name", ["flake", "sibling"], ids=["a - b] $(touch owned) 'x'", "calm"])
def test_resumes(name, fails):
    assert not fails(name)
