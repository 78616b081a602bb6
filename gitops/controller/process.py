"""The controller as a process: from its first log line to a clean end on SIGTERM."""

import os
import queue
import signal
import sys
import threading
import time

import structlog

from gitops import __version__
from gitops.cluster.client import Client
from gitops.controller.controller import Controller
from gitops.controller.runtime.server import Server
from gitops.controller.settings import ControllerSettings

log = structlog.get_logger()


def run(client: Client, settings: ControllerSettings) -> int:
    controller = Controller(client, settings)
    server = Server(settings.listen, controller, settings.serve_matrix)
    # Unlike an Event's lock, this is safe in a handler that interrupts the wait for it.
    signals: queue.SimpleQueue[int] = queue.SimpleQueue()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: signals.put(received))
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
    while signals.empty() and not controller.stand_for_election():
        time.sleep(0.05)
    log.info("stopping", signal=signal.Signals(signals.get()).name)
    if controller.close():
        log.info("stopped")
        return 0
    log.warning("stopped with a pass under way, which the next leader makes again")
    sys.stderr.flush()
    os._exit(0)  # An orderly exit would wait for the threads that wait for Helm.
