"""The man page and the shell completions."""

import os
import re

import pytest
from installation import output_of
from programs import reins

pytestmark = pytest.mark.slow


def commands_in_help():
    listing = reins("--help").stdout.split("Subcommands:\n")[1].split("\n\n")[0]
    names = re.findall(r"^  ([a-z][-a-z]*)", listing, re.MULTILINE)
    assert {"train", "doctor"} < set(names)
    return names


def test_the_man_page_has_every_command_and_flag(prefix):
    page = prefix / "share" / "man" / "man1" / "reins.1"
    text = output_of("man", "--warnings", "-l", page, env=os.environ | {"LC_ALL": "C", "MANWIDTH": "2000"})
    for command in commands_in_help():
        usage = " ".join(re.findall(rf"^ +reins {command}\b.*", text, re.MULTILINE))
        flags = re.findall(r"^  (--[-a-z]+)", reins(command, "--help").stdout, re.MULTILINE)
        assert usage and all(flag in usage for flag in flags), command


# zsh's own functions need a terminal, so two stand in for them.
COMPLETERS = {
    "bash": """source "$0/share/bash-completion/completions/reins"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _reins; printf '%s\\n' "${COMPREPLY[@]}" """,
    "zsh": """words=("$@") CURRENT=$# PREFIX=${@[-1]}
        fpath=("$0/share/zsh/vendor-completions"); autoload _reins
        compadd() { shift ${@[(i)--]}; print -rl -- ${(M)@:#$PREFIX*} }; _files() { print -rl -- $PREFIX*(N) }
        typeset -A compstate; _reins; true""",
}


@pytest.mark.parametrize("shell", COMPLETERS)
def test_a_shell_completes_commands_flags_presets_settings_and_runs(prefix, tmp_path, shell):
    def offers(line):
        words = [shell, "-c", COMPLETERS[shell], prefix, *line.split(" ")]
        return set(
            output_of(*words, cwd=tmp_path, env=os.environ | {"REINS_RUNS": str(tmp_path / "z")}).split()
        )

    (tmp_path / "z" / "monday").mkdir(parents=True)
    (tmp_path / "z" / "monday" / "manifest.json").touch()
    (tmp_path / "own.yaml").touch()
    assert offers("reins ") == set(commands_in_help())
    assert offers("reins queue ") == {"add", "list", "remove"}
    assert offers("reins train o") == {"offline", "own.yaml"}
    assert offers("reins train offline --de") == {"--detach"}
    assert offers("reins queue add offline --set batch.mi") == {"batch.mini=", "batch.micro="}
    assert offers("reins logprobs --device c") == {"cpu", "cuda"}
    assert offers("reins status m") == {"monday"}
