"""A git that answers from memory where it was asked before, since starting it costs more than its answer."""

from __future__ import annotations

from gitsnap.git.process import Git, Output

_REMEMBERED = frozenset(("--get-regexp", "--get-colorbool", "--walk-reflogs"))
_MOST_ANSWERS = 20_000


class RememberingGit(Git):
    """Remembers what follows from config, rules and HEAD's reflog. When they change, call `forget`."""

    _answers: dict[tuple[object, ...], Output]

    @classmethod
    def like(cls, git: Git, answers: dict[tuple[object, ...], Output]) -> RememberingGit:
        made = cls.__new__(cls)
        vars(made).update(vars(git), _answers=answers)
        return made

    def with_env(self, **env: str) -> Git:
        return self.like(super().with_env(**env), self._answers)

    def with_config(self, *settings: str) -> Git:
        return self.like(super().with_config(*settings), self._answers)

    def as_user(self) -> Git:
        return self.like(super().as_user(), self._answers)

    def forget(self) -> None:
        self._answers.clear()

    def attempt(self, *args: str, feed: bytes = b"", outlive_with: int | None = None) -> Output:
        question = (self.env.get("GIT_DIR"), self.env.get("GIT_WORK_TREE"), *self._config, *args)
        if len(self._answers) > _MOST_ANSWERS:
            self.forget()
        if args[:3] in (("check-ignore", "-z", "--stdin"), ("check-attr", "-z", "--stdin")):
            return self._path_by_path(question, args, feed.split(b"\0")[:-1])
        if args[0] not in ("config", "log") or _REMEMBERED.isdisjoint(args):
            return super().attempt(*args, feed=feed, outlive_with=outlive_with)
        result = self._answers.get(question) or super().attempt(*args)
        if result.code in (0, 1):
            self._answers[question] = result
        return result

    def _path_by_path(
        self, question: tuple[object, ...], args: tuple[str, ...], paths: list[bytes]
    ) -> Output:
        """Ask only about the paths that are new. Each row of git's answer starts with its path."""
        if new := dict.fromkeys((path for path in paths if (question, path) not in self._answers), b""):
            result = super().attempt(*args, feed=b"\0".join(new) + b"\0")
            if result.code not in (0, 1):
                return result
            fields, width = result.out.split(b"\0")[:-1], 3 if args[0] == "check-attr" else 1
            for start in range(0, len(fields), width):
                new[fields[start]] += b"\0".join(fields[start : start + width]) + b"\0"
            self._answers.update(((question, path), Output(0, rows, "")) for path, rows in new.items())
        return Output(0, b"".join(self._answers[question, path].out for path in paths), "")
