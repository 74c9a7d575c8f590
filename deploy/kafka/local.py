"""Runs one real Apache Kafka node on the loopback address, with fresh data. Usage: local.py [PORT]"""

import base64
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

HERE = Path(__file__).resolve().parent
JARS = HERE / "libs"
PROPERTIES = """
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:{controller}
listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}
advertised.listeners=PLAINTEXT://127.0.0.1:{port}
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
log.dirs={data}
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
log.cleaner.dedupe.buffer.size=8388608
"""


def missing_tools() -> str | None:
    """Why Kafka cannot run here, if it cannot."""
    missing = [tool for tool in ("java", "mvn") if not shutil.which(tool)]
    return f"real Kafka needs Java 17 and Maven, and the PATH has no {' or '.join(missing)}" if missing else None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def running(port: int) -> Iterator[subprocess.Popen[bytes]]:
    """The broker's process, from when it accepts clients."""
    socket.create_server(("127.0.0.1", port)).close()  # fail now if the port is taken
    _fetch_jars()
    with tempfile.TemporaryDirectory(prefix="kafka-") as folder:
        config, log = Path(folder, "node.properties"), Path(folder, "node.log")
        config.write_text(PROPERTIES.format(port=port, controller=free_port(), data=Path(folder, "data")))
        java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-Dlog4j2.level=INFO", "-cp", f"{JARS}/*"]
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        storage = [*java, "kafka.tools.StorageTool", "format", f"--cluster-id={cluster}", "-c", str(config)]
        subprocess.run(storage, check=True, stdout=subprocess.DEVNULL)
        with log.open("wb") as output:
            broker = subprocess.Popen([*java, "kafka.Kafka", config], stdout=output, stderr=output)
        try:
            _await_start(broker, log)
            yield broker
        finally:
            broker.kill()  # its data is thrown away, so a clean shutdown has nothing to save
            broker.wait()


def _fetch_jars() -> None:
    pom, fetched = HERE / "pom.xml", JARS / "pom.xml"
    if not fetched.exists() or fetched.read_bytes() != pom.read_bytes():
        shutil.rmtree(JARS, ignore_errors=True)
        subprocess.run(
            ["mvn", "-q", "-B", "-f", pom, "dependency:copy-dependencies", f"-DoutputDirectory={JARS}"], check=True
        )
        shutil.copy(pom, fetched)


def _await_start(broker: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + 120
    while b"Kafka Server started" not in log.read_bytes():
        if broker.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"Kafka did not start. Its log ends:\n{log.read_text()[-2000:]}")
        time.sleep(0.1)


def main() -> None:
    port = int(sys.argv[1]) if len(sys.argv) > 1 else 9092
    if reason := missing_tools():
        sys.exit(reason)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), running(port) as broker:
            print(f"Kafka is ready at 127.0.0.1:{port}. Ctrl-C stops it and deletes its data.", flush=True)
            sys.exit(broker.wait())
    except OSError as error:
        sys.exit(f"Kafka cannot start: {error}. Set KAFKA_PORT to use another port.")


if __name__ == "__main__":
    main()
