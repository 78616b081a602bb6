"""The controller as a process: from its first log line to a clean end on SIGTERM."""

import os
import signal
import sys
import threading

import structlog

from gitops import __version__
from gitops.cluster.client import Client
from gitops.controller.controller import Controller
from gitops.controller.server import Server
from gitops.controller.settings import Settings

log = structlog.get_logger()


def run(client: Client, settings: Settings) -> int:
    controller = Controller(client, settings)
    server = Server(settings.listen, controller)
    ending = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: ending.set())
    threading.excepthook = lambda failed: log.error("bug", exc_info=failed.exc_value)
    server.thread.start()
    log.info(
        "started",
        version=__version__,
        cluster=client.name,
        namespace=settings.namespace,
        host=server.server_address[0],
        port=server.server_address[1],
    )
    controller.start()
    while not controller.stand_for_election() and not ending.wait(0.05):
        pass
    ending.wait()
    log.info("stopping")
    if controller.close():
        log.info("stopped")
        return 0
    log.warning("stopped with a pass under way, which the next leader makes again")
    sys.stderr.flush()
    os._exit(0)  # An orderly exit would wait for the threads that wait for Helm.
