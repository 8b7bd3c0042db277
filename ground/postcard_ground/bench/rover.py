"""The rover's computer as the bench sees it: something to switch on and off, and to harm."""

import secrets
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from postcard.errors import InputError
from postcard_ground.bench.agent import Audit, Finish, Kill, Start
from postcard_ground.bench.rig import Rig

_RETRY_S = 1.0
_STOP_S = 5.0


class Miss(Exception):
    """The rover did something that ends a scenario, such as stopping or stalling."""


class Rover:
    """The daemon's `files` go to a new folder there. Its log comes back into `out`."""

    def __init__(self, rig: Rig, files: dict[str, bytes], out: Path) -> None:
        host = rig.rover
        python = (*host.shell, host.python) if host else (sys.executable,)
        self._command = [*python, "-m", "postcard_ground.bench.agent"]
        folder = f"{host.folder}/{secrets.token_hex(4)}" if host else str(out.absolute() / "rover")
        self._rig, self._start, self._log = rig, Start(folder, files), out / "rover.log"
        self._agent: subprocess.Popen[bytes] | None = None
        self._launched_s = 0.0
        self._supply_cut = False
        self.booting = False
        """A real computer has its power back and has not yet answered, so a refusal is no fault."""

    @property
    def powered(self) -> bool:
        return self._agent is not None

    def power_on(self) -> None:
        self._restore_supply()
        self._launch()

    def power_off(self) -> None:
        if switch := self._rig.power:
            self._supply_cut = True
            _run(switch.cut)
        self._hang_up()

    def kill(self, pid: int) -> None:
        self._tell(Kill(pid))

    def check(self) -> None:
        """Raise if the daemon should be running and is not."""
        if self._agent is None or self._agent.poll() is None:
            return
        if not self.booting:
            last = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise Miss(f"the daemon has stopped; {self._log} ends: {last}")
        if time.monotonic() >= self._launched_s + _RETRY_S:
            self._hang_up()
            self._launch()

    def finish(self) -> Audit:
        assert self._agent is not None
        self._tell(Finish())
        try:
            answer, _ = self._agent.communicate(timeout=self._rig.patience)
            # A login script may have printed something first.
            return msgspec.json.decode(answer[answer.rfind(b"{") :], type=Audit)
        except (subprocess.TimeoutExpired, msgspec.DecodeError) as error:
            raise Miss(f"the rover's store could not be read; see {self._log}") from error

    def close(self) -> None:
        self._hang_up()
        self._restore_supply()

    def _launch(self) -> None:
        with self._log.open("ab") as log:
            self._agent = subprocess.Popen(
                self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log
            )
        self._launched_s = time.monotonic()
        self._tell(self._start)

    def _restore_supply(self) -> None:
        if self._supply_cut and self._rig.power:
            self._supply_cut, self.booting = False, True
            _run(self._rig.power.restore)

    def _tell(self, order: Start | Kill | Finish) -> None:
        assert self._agent is not None and self._agent.stdin is not None
        with suppress(BrokenPipeError):  # `check` says why
            self._agent.stdin.write(msgspec.json.encode(order) + b"\n")
            self._agent.stdin.flush()

    def _hang_up(self) -> None:
        agent, self._agent = self._agent, None
        if agent is None:
            return
        with suppress(subprocess.TimeoutExpired, ValueError):
            agent.communicate(timeout=0 if self._supply_cut else _STOP_S)
        agent.kill()
        agent.wait()


def _run(command: tuple[str, ...]) -> None:
    if status := subprocess.run(command, stdout=sys.stderr).returncode:
        raise InputError(f"`{' '.join(command)}` ended with status {status}; check the rig's power")
