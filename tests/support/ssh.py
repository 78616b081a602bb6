"""git over SSH on loopback. The server is a library's, since sshd would need root or an account."""

import asyncio
import shlex
import subprocess
import threading
from contextlib import contextmanager

import asyncssh


@contextmanager
def git_over_ssh(public_key):
    """Yields the server's URL, to which a repository's path is added, and its known_hosts line."""
    host_key, loop = asyncssh.generate_private_key("ssh-ed25519"), asyncio.new_event_loop()

    async def serve(session):
        program, path = shlex.split(session.command)
        git = await asyncio.create_subprocess_exec(
            "git", program.removeprefix("git-"), path, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        feeding = asyncio.create_task(_copy(session.stdin, git.stdin))
        await _copy(git.stdout, session.stdout)
        feeding.cancel()
        session.exit(await git.wait())

    async def listen():
        return await asyncssh.listen(
            "127.0.0.1",
            0,
            server_host_keys=[host_key],
            authorized_client_keys=asyncssh.import_authorized_keys(public_key),
            process_factory=serve,
            encoding=None,
        )

    server = loop.run_until_complete(listen())
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        port = server.get_port()
        yield (
            f"ssh://git@127.0.0.1:{port}",
            f"[127.0.0.1]:{port} {host_key.export_public_key().decode()}",
        )
    finally:
        loop.call_soon_threadsafe(server.close)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _copy(reader, writer):
    while chunk := await reader.read(2**16):
        writer.write(chunk)
    writer.write_eof()
