import signal
import subprocess
import sys
import threading

from tests.support.proxy import BACKEND_ERROR


def test_help_lists_every_command(cli):
    listed = cli("--help").stdout.partition("Commands:\n")[2].splitlines()
    assert [line.split()[0] for line in listed] == ["unify", "infer", "load", "cost", "routines"]


def test_a_misspelt_command_gets_a_suggestion(cli):
    assert "Did you mean 'unify'?" in cli("unfy").stderr


def test_a_system_error_gets_a_sentence(cli, tmp_path):
    (tmp_path / "t_v_1.json").mkdir()
    result = cli("unify", "sales", "--schemas", tmp_path, "--project", "shop")
    assert result.exit_code == 1
    assert result.stderr == f"Error: {tmp_path}/t_v_1.json: Is a directory.\n"


def test_a_setting_comes_from_its_variable_unless_its_option_is_given(cli, tmp_path, monkeypatch):
    (tmp_path / "t_v_1.json").write_text('[{"name": "id", "type": "INTEGER"}]')
    monkeypatch.setenv("PROJECT_ID", "from-variable")
    command = ["unify", "sales", "--schemas", tmp_path]
    assert "`from-variable.sales.t_v_1`" in cli(*command).stdout
    assert "`from-option.sales.t_v_1`" in cli(*command, "--project", "from-option").stdout


def test_an_interrupt_does_not_wait_for_calls_under_way(bq, proxy):
    asked, ended = threading.Event(), threading.Event()

    def stall(call):
        asked.set()
        ended.wait()
        return BACKEND_ERROR

    proxy.intercept = stall
    with subprocess.Popen([sys.executable, "-m", "bqkeep", "unify", "sales"]) as command:
        try:
            assert asked.wait(60)
            command.send_signal(signal.SIGINT)
            assert command.wait(30) == 130
        finally:
            ended.set()
