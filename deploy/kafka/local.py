"""Runs real Apache Kafka on the loopback address, with fresh data. Usage: local.py [PORT]"""

import base64
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

HERE = Path(__file__).resolve().parent
JARS = HERE / "libs"
JAVA = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-Dlog4j2.level=INFO"]
QUICK_START = "-XX:TieredStopAtLevel=1"  # a short-lived JVM spends more on optimising than it gains
COMMON = {
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": 0,
    "log.cleaner.dedupe.buffer.size": 8 * 2**20,
}
# So that a test need not wait long for what takes minutes in production.
IMPATIENT = {
    "group.min.session.timeout.ms": 1000,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
    "log.cleaner.backoff.ms": 1000,
    "log.initial.task.delay.ms": 100,
}


class Node:
    def __init__(self, folder: Path, port: int, properties: Mapping[str, object], java: Sequence[str]) -> None:
        self.address, self.java = f"127.0.0.1:{port}", java
        self.data, self.config, self.log = (folder / f"{port}.{part}" for part in ("data", "properties", "log"))
        settings = {"log.dirs": self.data, **properties}
        self.config.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))

    def format(self, cluster_id: str) -> None:
        command = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster_id}", "-c", str(self.config)]
        subprocess.run([*self.java, QUICK_START, *command], check=True, stdout=subprocess.DEVNULL)

    def start(self) -> None:
        with self.log.open("wb") as output:
            self.process = subprocess.Popen([*self.java, "kafka.Kafka", self.config], stdout=output, stderr=output)

    def await_start(self) -> None:
        deadline = time.monotonic() + 180
        while b"Kafka Server started" not in self.log.read_bytes():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Kafka did not start. Its log ends:\n{self.log.read_text()[-2000:]}")
            time.sleep(0.1)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


def missing_tools() -> str | None:
    """Why Kafka cannot run here, if it cannot."""
    missing = [tool for tool in ("java", "mvn") if not shutil.which(tool)]
    return f"real Kafka needs Java 17 and Maven, and the PATH has no {' or '.join(missing)}" if missing else None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def running(
    *ports: int, settings: Mapping[str, object] = {}, brief: bool = False, plugins: Path | None = None
) -> Iterator[list[Node]]:
    """A node on each port, from when all accept clients. In `settings`, `{controller}` is a node's second port.

    `plugins` is a folder of classes that the settings name.
    """
    java = [*JAVA, *([QUICK_START] if brief else []), "-cp", f"{JARS}/*:{plugins}" if plugins else f"{JARS}/*"]
    for port in ports:
        socket.create_server(("127.0.0.1", port)).close()  # fail now if the port is taken
    fetch_jars()
    controllers = [free_port() for _ in ports]
    cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
    with tempfile.TemporaryDirectory(prefix="kafka-") as folder, ExitStack() as stack:
        nodes = []
        for number, (port, controller) in enumerate(zip(ports, controllers, strict=True)):
            properties = COMMON | _replication(controllers) | _identity(number, port, controller)
            properties |= {name: str(value).format(controller=controller) for name, value in settings.items()}
            nodes.append(Node(Path(folder), port, properties, java))
            nodes[-1].format(cluster_id)
        for node in nodes:
            node.start()
            stack.callback(node.kill)  # its data is thrown away, so a clean shutdown has nothing to save
        for node in nodes:
            node.await_start()
        yield nodes


def _identity(number: int, port: int, controller: int) -> dict[str, object]:
    return {
        "node.id": number,
        "listeners": f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}",
        "advertised.listeners": f"PLAINTEXT://127.0.0.1:{port}",
    }


def _replication(controllers: list[int]) -> dict[str, object]:
    copies, majority = len(controllers), len(controllers) // 2 + 1
    return {
        "controller.quorum.voters": ",".join(f"{n}@127.0.0.1:{port}" for n, port in enumerate(controllers)),
        "default.replication.factor": copies,
        "min.insync.replicas": majority,
        "offsets.topic.replication.factor": copies,
        "offsets.topic.num.partitions": copies,
        "transaction.state.log.replication.factor": copies,
        "transaction.state.log.min.isr": majority,
        "transaction.state.log.num.partitions": copies,
    }


def fetch_jars() -> None:
    pom, fetched = HERE / "pom.xml", JARS / "pom.xml"
    if not fetched.exists() or fetched.read_bytes() != pom.read_bytes():
        shutil.rmtree(JARS, ignore_errors=True)
        subprocess.run(
            ["mvn", "-q", "-B", "-f", pom, "dependency:copy-dependencies", f"-DoutputDirectory={JARS}"], check=True
        )
        shutil.copy(pom, fetched)


def main() -> None:
    port = int(sys.argv[1]) if len(sys.argv) > 1 else 9092
    if reason := missing_tools():
        sys.exit(reason)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), running(port) as (node,):
            print(f"Kafka is ready at {node.address}. Ctrl-C stops it and deletes its data.", flush=True)
            sys.exit(node.process.wait())
    except OSError as error:
        sys.exit(f"Kafka cannot start: {error}. Set KAFKA_PORT to use another port.")


if __name__ == "__main__":
    main()
