"""Which files are a project's tests, by the naming habits of the common runners."""

import re

_FOLDER = r"(?:tests?|specs?|__tests__|__snapshots__|__mocks__|testdata|e2e|[^/]+\.Tests?)/.*|t/.*\.t"
_FILE = (
    r"test[_-][^/]*|[^/]*[_.-](?:test|spec|unittest)s?\.[^/]+|[^/]*[a-z](?:Tests?|Spec|IT)\.\w+"
    r"|conftest\.py|tests?\.\w+"
)
_TEST_PATH = re.compile(rf"(?:.*/)?(?:{_FOLDER}|{_FILE})", re.DOTALL)


def is_test_file(path: str) -> bool:
    return _TEST_PATH.fullmatch(path) is not None
