import pytest

from stream.config.settings import Settings
from stream.formats.records import Records
from stream.formats.series import split_series, with_tags
from stream.formats.table import Table
from stream.pipeline.decoder import Decoder
from stream.pipeline.schema import Schema


@pytest.fixture
def decoded():
    def decode(*records, **settings):
        return Table.joined(list(Decoder(Schema(), Settings(**settings)).decode(Records.from_file(records, 0))))

    return decode


@pytest.fixture
def readings(decoded):
    """The last value of each series in these records, none of which may be rejected."""

    def read(*records, **settings):
        table = decoded(*records, **settings)
        assert not table.rejects
        return dict(zip((with_tags(*split_series(s)) for s in table.series), table.numbers[:, 0].tolist(), strict=True))

    return read
