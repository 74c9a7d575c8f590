"""The isowatch command with a fault in it: the first output of a process also goes out ahead of its transaction."""

from stream.cli import main
from stream.kafka.publisher import Transactional

sound_commit = Transactional.commit


def commit(self, output, *rest):
    if output:
        producer = self.cluster.producer()
        for write in output:
            producer.produce(write.topic, write.value, write.key, write.partition, headers=write.headers)
        producer.flush()
        Transactional.commit = sound_commit
    return sound_commit(self, output, *rest)


Transactional.commit = commit
main()
