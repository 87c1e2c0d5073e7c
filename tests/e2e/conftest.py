import pytest
from user import User


@pytest.fixture
def user(tmp_path, tmp_path_factory):
    return User(tmp_path, cache=tmp_path_factory.getbasetemp() / "cache")
