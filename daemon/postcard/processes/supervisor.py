"""The supervisor: holds the bus, starts every process in the table, and restarts what stops."""

import os
import socket
import subprocess
import time
from contextlib import ExitStack, suppress

from postcard.bus.address import local_address
from postcard.bus.client import Node
from postcard.bus.events import EventCode
from postcard.bus.hub import hub
from postcard.bus.messages import CatalogueHealth, Event, Heartbeat, RadioHealth, StatusRequest
from postcard.config import Config, Resources
from postcard.processes.launch import spawn
from postcard.processes.roster import Roster
from postcard.processes.signals import signal_socket, told_to_stop
from postcard.processes.systemd import Notifier
from postcard.processes.table import processes
from postcard.state import StateFolder, lock_folder

_STOP_S = 3.0
_MESSAGES_PER_TURN = 1000

Children = dict[str, subprocess.Popen[bytes]]


def supervise(config: Config) -> None:
    """Run the daemon until SIGINT or SIGTERM. Call this from the main thread."""
    StateFolder(config.state_dir).create()
    with ExitStack() as stack:
        lock = lock_folder(config.state_dir, "Postcard daemon")
        stack.callback(os.close, lock)
        _confine(config.resources)
        signals = stack.enter_context(signal_socket())
        address = local_address(config.state_dir)
        stack.enter_context(hub(address, config.bus))
        node = stack.enter_context(Node("supervisor", address))
        node.subscribe(Heartbeat, Event, CatalogueHealth, RadioHealth, StatusRequest)
        supervisor = _Supervisor(config, node, lock)
        stack.callback(_stop, supervisor.children)
        if config.metrics:
            from postcard.processes.metrics import serve_metrics

            serve_metrics(config.metrics, lambda: supervisor.status)
        supervisor.run(signals)


class _Supervisor:
    def __init__(self, config: Config, node: Node, lock: int) -> None:
        self._config = config
        self._node = node
        self._lock = lock
        self._roster = Roster(processes(config), time.monotonic())
        self._systemd = Notifier()
        self.children: Children = {}
        self.status = self._roster.status()

    def run(self, signals: socket.socket) -> None:
        self._node.report(EventCode.DAEMON_STARTED, f"state in {self._config.state_dir}")
        while not told_to_stop(signals):
            self._tend()
            wait_s = min(self._roster.due_s() - time.monotonic(), self._systemd.interval_s)
            asked = False
            for _ in range(_MESSAGES_PER_TURN):  # hear every beat before judging anyone silent
                message = self._node.receive(wait_s, also=[signals.fileno()])
                if message is None:
                    break
                self._roster.hear(message, time.monotonic())
                asked |= isinstance(message, StatusRequest)
                wait_s = 0
            self._announce(asked)
        self._systemd.stopping()

    def _tend(self) -> None:
        now_s = time.monotonic()
        for name in self._roster.hung(now_s):
            self._node.report(EventCode.PROCESS_HUNG, f"{name} is silent, and is being killed")
            self.children[name].kill()
        for name, child in list(self.children.items()):
            if (code := child.poll()) is not None:
                del self.children[name]
                self._exited(
                    name, code, f"on signal {-code}" if code < 0 else f"with status {code}"
                )
        for name in self._roster.to_start(now_s):
            try:
                self.children[name] = spawn(name, self._config, lock=self._lock)
                self._roster.started(name, self.children[name].pid, now_s)
            except OSError as error:
                self._exited(name, 1, f"at its start ({error})")

    def _exited(self, name: str, code: int, how: str) -> None:
        delay_s = self._roster.exited(name, code, time.monotonic())
        self._node.report(EventCode.PROCESS_EXITED, f"{name} ended {how}; restart in {delay_s:g} s")

    def _announce(self, asked: bool) -> None:
        before, self.status = self.status, self._roster.status()
        if asked or before.processes != self.status.processes:
            self._node.publish(self.status)
        self._systemd.alive(self.status)


def _confine(resources: Resources) -> None:
    """Every thread and process started from here on inherits both limits."""
    if resources.cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-resources.cores :])
    os.nice(resources.nice)


def _stop(children: Children) -> None:
    """Processes keep nothing vital in memory, so most simply end at the signal."""
    for child in children.values():
        child.terminate()
    give_up = time.monotonic() + _STOP_S
    for child in children.values():
        with suppress(subprocess.TimeoutExpired):
            child.wait(max(give_up - time.monotonic(), 0))
        child.kill()
        child.wait()
