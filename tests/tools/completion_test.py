"""Presses Tab in real shells, on a terminal."""

import os
import pathlib
import pty
import select
import socket
import subprocess
import tempfile
import unittest

PROGRAM = os.environ["BLOOMGRID_PROGRAM"]
PATIENCE = 120
START_OF_LINE = "\x01"


class Cases:
    """What each shell must do, once `shell` has been started and `set_up` typed into it."""

    @classmethod
    def setUpClass(cls):
        cls.home = pathlib.Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        for folder in ("bin", "work/saved", ".local/share/fish/generated_completions"):
            (cls.home / folder).mkdir(parents=True)
        for name in ("numbers.txt", "sample.txt", "odd $(touch ran) name"):
            (cls.home / "work" / name).touch()
        (cls.home / "bin/bloomgrid").symlink_to(PROGRAM)
        record = cls.home / "bin/record"
        record.write_text('#!/bin/sh\nshift\nIFS="|"\nprintf "%s\\n" "$*" >~/recorded\n')
        record.chmod(0o755)
        os.mkfifo(cls.home / "recorded")
        cls.recorded = os.open(cls.home / "recorded", os.O_RDWR)
        cls.addClassCleanup(os.close, cls.recorded)

        cls.terminal, far_end = pty.openpty()
        cls.addClassCleanup(os.close, cls.terminal)
        process = subprocess.Popen(
            ["setsid", "--ctty", *cls.shell],
            stdin=far_end,
            stdout=far_end,
            stderr=far_end,
            cwd=cls.home / "work",
            env={"HOME": cls.home, "PATH": f"{cls.home}/bin:{os.environ['PATH']}", "TERM": "vt100"},
        )
        os.close(far_end)
        cls.addClassCleanup(process.wait)
        cls.addClassCleanup(process.kill)
        cls.enter(f"{cls.set_up}; record ready")

    @classmethod
    def enter(cls, line):
        """Types a line that runs `record`, and returns the arguments after its first."""
        os.write(cls.terminal, f"{line}\n".encode())
        screen = b""
        while ready := select.select([cls.terminal, cls.recorded], [], [], PATIENCE)[0]:
            if cls.recorded in ready:
                return os.read(cls.recorded, 4096).decode().removesuffix("\n").split("|")
            screen += os.read(cls.terminal, 4096)
        raise TimeoutError(screen)

    def typed(self, keys, program="bloomgrid"):
        """The arguments that the program would get."""
        return self.enter(f"{program} {keys}{START_OF_LINE}record ")

    def test_commands_and_subcommands(self):
        self.assertEqual(self.typed("clu\treb\t"), ["cluster", "rebalance"])
        self.assertEqual(self.typed("bench k\t--cou\t"), ["bench", "keys", "--count"])

    def test_flags_are_those_of_the_command(self):
        self.assertEqual(self.typed("create f --if\t"), ["create", "f", "--if-not-exists"])
        self.assertEqual(self.typed("list --if\t"), ["list", "--if"])
        self.assertEqual(self.typed("--v\t"), ["--version"])

    def test_enumerated_values(self):
        self.assertEqual(self.typed("plan --layout cl\t"), ["plan", "--layout", "classic"])
        self.assertEqual(self.typed("create --hash=mu\t"), ["create", "--hash=murmur3"])
        self.assertEqual(self.typed("completion z\t"), ["completion", "zsh"])

    def test_files_and_folders(self):
        self.assertEqual(self.typed("add f -f nu\t")[-1], "numbers.txt")
        self.assertEqual(self.typed("add f --file=nu\t")[-1], "--file=numbers.txt")
        self.assertEqual(self.typed("serve --data sa\t")[-1].rstrip("/"), "saved")

    def test_arguments_are_counted_past_flags_and_quotes(self):
        self.assertEqual(self.typed("import --server a:1 --json 'b c' nu\t")[-1], "numbers.txt")
        self.assertEqual(self.typed("import --server=a:1 nu\t")[-1], "nu")

    def test_a_key_is_neither_a_file_nor_a_flag(self):
        self.assertEqual(self.typed("add f nu\t")[-1], "nu")
        self.assertEqual(self.typed("add f -- --fi\t")[-1], "--fi")

    def test_the_program_may_be_named_by_its_path(self):
        self.assertEqual(self.typed("ded\t", program="~/bin/bloomgrid"), ["dedupe"])

    def test_text_stays_text(self):
        self.assertEqual(self.typed("add '$(touch ran)' -f od\t")[-1], "odd $(touch ran) name")
        # A comment sign then keeps the line itself from running.
        self.enter(f"bloomgrid add $(touch ran) `touch ran` --fi\t{START_OF_LINE}record done #")
        self.assertFalse((self.home / "work/ran").exists())

    def test_no_server_is_asked(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            address = f"127.0.0.1:{server.getsockname()[1]}"
            self.assertEqual(self.typed(f"info --server {address} ph\t")[-1], "ph")
            self.assertEqual(select.select([server], [], [], 0)[0], [])


class Bash(Cases, unittest.TestCase):
    shell = ("bash", "--norc")
    set_up = "source <(bloomgrid completion bash)"


class Zsh(Cases, unittest.TestCase):
    shell = ("zsh", "--no-rcs", "--interactive-comments")
    set_up = "bindkey -e; autoload compinit; compinit -u -D; source <(bloomgrid completion zsh)"


class ZshFromItsPath(Zsh):
    set_up = (
        "bloomgrid completion zsh >~/_bloomgrid; fpath+=~; "
        "bindkey -e; autoload compinit; compinit -u -D"
    )


class Fish(Cases, unittest.TestCase):
    shell = ("fish", "--private")
    set_up = "bloomgrid completion fish | source"


if __name__ == "__main__":
    unittest.main()
