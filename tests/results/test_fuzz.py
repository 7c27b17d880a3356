import json
from contextlib import suppress
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gitsnap.errors import SnapError
from gitsnap.results.coverage import read_coverage
from gitsnap.results.files import read_results
from gitsnap.results.logs import LogReader

SAMPLES = [path.read_bytes() for path in sorted((Path(__file__).parent / "fixtures").glob("[a-z]*"))]
LINES = sorted({line for sample in SAMPLES for line in sample.splitlines()})
KEYS = """total totals lines covered pct passed failed summary stats passes failures suites tests name status
    numTotalTests numFailedTests testResults assertionResults ancestorTitles""".split()  # noqa: SIM905

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=200, suppress_health_check=list(HealthCheck)
)


@st.composite
def damaged_samples(draw):
    sample = SAMPLES[draw(st.integers(0, len(SAMPLES) - 1))]
    cut = draw(st.integers(0, len(sample)))
    return sample[:cut] + draw(st.binary(max_size=8)) + sample[cut + draw(st.integers(0, 200)) :]


mixed_lines = st.lists(st.sampled_from(LINES), max_size=40).map(b"\n".join)
values = st.recursive(
    st.none() | st.integers() | st.floats() | st.just("failed"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=5),
    max_leaves=10,
)
inputs = st.binary() | damaged_samples() | mixed_lines | values.map(lambda value: json.dumps(value).encode())


def assert_sound(run):
    if run:
        assert run.total == run.passed + run.failed + run.skipped
        assert run.total or run.aborted
        assert min(run.passed, run.failed, run.skipped) >= 0
        assert all(name.encode() for name in run.failing)


@seeded
@given(content=inputs)
def test_any_file_gives_a_result_or_a_snap_error(tmp_path, content):
    path = tmp_path / "results"
    path.write_bytes(content)
    with suppress(SnapError):
        assert_sound(read_results(str(path)))
    with suppress(SnapError):
        assert 0 <= (read_coverage(str(path)) or 0) <= 100


@seeded
@given(output=inputs, size=st.integers(1, 500))
def test_any_output_reads_the_same_in_any_chunks(output, size):
    whole, pieces = LogReader(), LogReader()
    whole.feed(output)
    for offset in range(0, len(output), size):
        pieces.feed(output[offset : offset + size])
    run = whole.finish()
    assert_sound(run)
    assert pieces.finish() == run
