"""`python -m postcard.processes NAME PARENT_PID`, with the config on standard input."""

import importlib
import json
import os
import sys
from pathlib import Path

from postcard.bus.address import local_address
from postcard.bus.client import Node
from postcard.bus.events import EventCode
from postcard.config import Config
from postcard.errors import InputError
from postcard.processes.launch import die_with
from postcard.processes.table import processes
from postcard.settings import convert


def main(name: str, parent: int) -> None:
    die_with(parent)
    config = convert(json.load(sys.stdin), Config, "the config", Path("/"))
    if name == "supervisor":
        from postcard.processes.supervisor import supervise

        supervise(config)
        return
    kind = processes(config)[name]
    os.nice(kind.nice)
    address = local_address(config.state_dir)
    with Node(name, address, supervised=True, grace_s=config.hang_timeout) as node:
        try:
            importlib.import_module(f"postcard.processes.{kind.name}").serve(config, node)
        except InputError as error:
            node.subscribe(timeout_s=5)
            node.report(EventCode.BAD_SETTING, str(error))
            node.subscribe(timeout_s=5)  # the echo shows that the event has passed the hub
            sys.exit(2)


if __name__ == "__main__":
    try:
        main(sys.argv[1], int(sys.argv[2]))
    except InputError as error:
        sys.exit(f"error: {error}")
