import pytest

from kernbind_cli.app import app, main
from tests.cli.commands import kernbind


@pytest.mark.parametrize("name", [each.callback.__name__ for each in app.registered_commands])
def test_each_command_is_listed_and_explains_itself(name):
    assert name in kernbind("--help").stdout
    result = kernbind(name, "--help")
    assert result.exit_code == 0
    assert f" {name} [OPTIONS]" in result.stdout


@pytest.mark.parametrize("command", [[], ["build"]])
def test_a_flag_is_shown_with_no_value(monkeypatch, capsys, command):
    monkeypatch.setattr("sys.argv", ["kernbind", *command, "--help"])
    with pytest.raises(SystemExit):
        main()
    shown = capsys.readouterr().out
    assert "Show this message" in shown
    assert "bool" not in shown.lower()
