"""Made-up alerts."""

from stream.alerts.message import Alert, Detector, Source, hashed

LONG_AGO = "2020-01-01T00:00:00Z"


def alert(key, status="firing", severity="warning", kind="outlier", **more):
    """Alerts with one key are of one incident."""
    return Alert(
        version=1,
        id=hashed(key, status, severity),
        incident=hashed(key),
        status=status,
        reason="recovered" if status == "resolved" else None,
        kind=kind,
        severity=severity,
        key=key,
        time=LONG_AGO,
        since=LONG_AGO,
        score=9.0,
        threshold=6.0,
        summary=f"{key} is {status}",
        fields=(),
        source=Source("events", 0, 0),
        detector=Detector("isowatch.events", "0.1.0", "00000000"),
        **more,
    )
