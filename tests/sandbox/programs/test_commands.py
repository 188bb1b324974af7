import pytest

from gpustack.sandbox.programs import commands


def test_a_failure_shows_the_end_of_the_output():
    with pytest.raises(commands.CommandError, match=r"^86\n(.*\n)*100$"):
        commands.run(["sh", "-c", "seq 100; exit 1"], timeout=30)


def test_a_command_has_a_deadline():
    with pytest.raises(commands.CommandError, match=r"no result after 0\.05 s"):
        commands.run(["sleep", "600"], timeout=0.05)
