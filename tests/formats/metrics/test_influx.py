import re

import pytest

from stream.formats.metrics import influx
from stream.formats.metrics.readings import LONGEST_SERIES, MOST_READINGS
from stream.formats.series import split_series
from tests.support.streams import replay


def test_types(readings):
    line = b'm,t=1 f=-1.5e3,i=-7i,u=18446744073709551615u,yes=true,no=F,text="a=1, b",bare=2 1709510400000000000'
    assert readings(line) == {
        "m.f{t=1}": -1500,
        "m.i{t=1}": -7,
        "m.u{t=1}": 2.0**64,
        "m.yes{t=1}": 1,
        "m.no{t=1}": 0,
        "m.bare{t=1}": 2,
    }


def test_any_point_round_trips(rng):
    def text(alphabet=" ,=\\\"'aé#0"):
        return "x" + "".join(rng.choice(list(alphabet), rng.integers(6))) + "y"  # no writer can end one in a backslash

    def escaped(name, special=" ,="):
        return re.sub(f"([{special}])", r"\\\1", name)

    for _ in range(1000):
        name, tags = text(), {text(): text() for _ in range(rng.integers(3))}
        fields = {text(): float(rng.normal() * 10.0 ** rng.integers(-30, 30)) for _ in range(rng.integers(1, 4))}
        note = re.sub(r'(["\\])', r"\\\1", text(' ,=\\"\n'))
        head = ",".join([escaped(name, " ,"), *(f"{escaped(tag)}={escaped(value)}" for tag, value in tags.items())])
        body = ",".join([f'note="{note}"', *(f"{escaped(field)}={value!r}" for field, value in fields.items())])
        found = [(*split_series(s), value, time) for s, value, time in influx.read(f"{head} {body} 17\r\n".encode())]
        assert found == [(f"{name}.{field}", tags, value, 17) for field, value in fields.items()]


@pytest.mark.parametrize("bad", ["m", "m,t v=1", "m,=a v=1", "m v=", "m v=1x", 'm v="open', "m v=1 soon", "m v=NaN"])
def test_a_bad_line_is_a_dead_letter_and_costs_only_itself(decoded, bad):
    record = f"# comment\n\na v=1 1709510400\n{bad}\nb v=2 1709510400000".encode()
    table = decoded(record)
    assert [(reject.reason, reject.value) for reject in table.rejects] == [("not_as_format", record)]
    assert (table.series, table.indexes.tolist(), table.times.tolist()) == (["a.v", "b.v"], [0, 1], [1709510400] * 2)


def test_limits(decoded):
    many = b"m " + b"v=1," * MOST_READINGS + b"v=1"
    wide = b"m,t=" + b"x" * LONGEST_SERIES + b" v=1"
    multiplied = b"m,t=" + b"x" * 8000 + b" " + b",".join(b"v%d=1" % i for i in range(5000))
    table = decoded(many, wide, multiplied, b" " * (9 << 20), b"m v=1", format="influx")
    reasons = [reject.reason for reject in table.rejects]
    assert (reasons, len(table)) == (["too_many_readings", "too_many_tags", "too_many_readings", "too_large"], 1)


def test_a_line_of_a_log_does_not_decide_the_format():
    run = replay([b"started pid=12", *[b'{"v": 1}'] * 3])
    assert (run.total("events"), [reject.reason for reject in run.rejects]) == (3, ["not_json"])
