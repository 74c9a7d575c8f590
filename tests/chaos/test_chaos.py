from tests.chaos.trial import FAULTS, three_nodes, trial


def test_faults_leave_no_trace(kafka_tools, seed, tmp_path):
    with three_nodes() as nodes:
        verdicts = trial(nodes, tmp_path, seed, len(FAULTS), ["events", "repartition"])
    for verdict in verdicts:
        assert verdict.passed, str(verdict)
        assert verdict.alerts > 20
        assert verdict.dead_letters > 20


def test_a_broken_commit_is_caught(node, seed, tmp_path):
    (verdict,) = trial([node], tmp_path, seed, 0, ["windows"], break_commit=True)
    assert not verdict.passed
    assert verdict.differences["dead letters extra"] > 0
