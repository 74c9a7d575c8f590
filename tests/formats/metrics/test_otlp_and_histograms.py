import json

import numpy as np
import pytest

from tests.support.agents import as_protobuf, otlp_message, prometheus_sample
from tests.support.streams import START

ENCODINGS = pytest.mark.parametrize("encode", [as_protobuf, lambda message: json.dumps(message).encode()])


def message(kind, second, temporality=2, **point):
    point = {"timeUnixNano": str((START + second) * 10**9)} | point
    data = {"dataPoints": [point]} | ({} if kind in ("gauge", "summary") else {"aggregationTemporality": temporality})
    return otlp_message(({"host.name": "a", "telemetry.sdk.version": "1"}, [{"name": "m", kind: data}]))


@ENCODINGS
def test_numbers_and_attributes(readings, encode):
    kinds = {"intValue": "200", "boolValue": False, "doubleValue": 0.5, "arrayValue": {}}
    typed = [{"key": kind[0], "value": {kind: value}} for kind, value in kinds.items()]
    assert readings(encode(message("gauge", 0, asInt="0", attributes=typed))) == {
        "m{b=false,d=0.5,host.name=a,i=200}": 0
    }
    for temporality in (1, 2):
        assert readings(encode(message("sum", 0, temporality, asDouble=2.5))) == {"m{host.name=a}": 2.5}
    assert readings(encode(message("gauge", 0, asDouble=1, flags=1)), format="otlp") == {}
    summary = message("summary", 0, count="9", quantileValues=[{"quantile": 0.99, "value": 3}])
    assert readings(encode(summary)) == {"m.count{host.name=a}": 9, "m.p99{host.name=a}": 3}


EXPECTED = {"m.rate": 20, "m.p50": 1.5, "m.p95": 2 + 2 * 40 / 49, "m.p99": 2 + 2 * 48 / 49}


def untagged(found):
    return {name.partition("{")[0]: value for name, value in found.items()}


@ENCODINGS
def test_a_histogram_is_the_rate_and_percentiles_of_what_is_new(readings, encode):
    def report(second, counts, temporality=2, **more):
        buckets = {"explicitBounds": [1, 2, 4], "bucketCounts": list(map(str, counts))}
        return encode(message("histogram", second, temporality, **buckets, **more))

    old, new = np.array([900, 0, 0, 7]), np.array([50, 100, 49, 1])
    assert untagged(readings(report(0, old), report(10, old + new))) == pytest.approx(EXPECTED)
    assert untagged(readings(report(10, new, 1, startTimeUnixNano=str(START * 10**9)))) == pytest.approx(EXPECTED)
    assert readings(report(0, old), report(10, new)) == {}  # the producer has restarted
    assert untagged(readings(report(0, old), report(10, old))) == {"m.rate": 0}


@ENCODINGS
def test_an_exponential_histogram_may_change_its_scale(readings, encode):
    def report(second, scale, offset, counts):
        positive = {"offset": offset, "bucketCounts": list(map(str, counts))}
        return encode(message("exponentialHistogram", second, scale=scale, positive=positive))

    # 12 observations in (2, 4], then 100 more in (1, 2] and 100 in (4, 8].
    found = untagged(readings(report(0, 1, 2, [5, 7]), report(10, 0, 0, [100, 12, 100])))
    assert found == pytest.approx({"m.rate": 20, "m.p50": 2, "m.p95": 7.6, "m.p99": 7.92})


def test_prometheus_buckets_in_any_order_are_one_histogram(decoded, readings, rng):
    records, totals = [], np.zeros(4)
    for scrape in range(4):
        totals += np.cumsum([50, 100, 49, 1])
        samples = [("m_bucket", {"le": le}, total) for le, total in zip(("1", "2", "4", "+Inf"), totals, strict=True)]
        samples = [samples[i] for i in rng.permutation(4)] + [("m_count", {}, totals[-1]), ("m_sum", {}, 1)]
        records += [prometheus_sample(name, tags | {"job": "a"}, START + 10 * scrape, n) for name, tags, n in samples]
    assert untagged(readings(*records)) == pytest.approx(EXPECTED)
    table = decoded(*records)
    assert (len(set(table.keys)), table.indexes.tolist()) == (1, [0, 1, 2, 3] * 3)
    del records[7]  # the scrape that lost a bucket gives nothing, and the last is whole again
    assert untagged(readings(*records)) == pytest.approx(EXPECTED)
