import pytest

from kernbind_cli.app import app
from tests.cli.commands import kernbind


@pytest.mark.parametrize("name", [each.callback.__name__ for each in app.registered_commands])
def test_each_command_is_listed_and_explains_itself(name):
    assert name in kernbind("--help").stdout
    result = kernbind(name, "--help")
    assert result.exit_code == 0
    assert f" {name} [OPTIONS]" in result.stdout
