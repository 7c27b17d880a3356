import pytest

from gitsnap.errors import SnapError
from gitsnap.policy import Settings


@pytest.mark.parametrize(
    ("value", "days"),
    [("7", 7), ("0", 0), ("1k", 1024), ("30d", 30), ("2W", 14), ("12h", 0.5), ("1w 1.5d", 8.5), ("0d", 0)],
)
def test_keep_days_takes_a_number_or_a_duration(value, days):
    assert Settings({"snap.keepdays": [value]}).keep_days == days


@pytest.mark.parametrize("value", ["soon", "", "-1", "d", "1m"])
def test_a_bad_keep_days_is_named(value):
    with pytest.raises(SnapError, match=r"snap\.keepDays") as caught:
        _ = Settings({"snap.keepdays": [value]}).keep_days
    assert caught.value.code == "bad-setting"
