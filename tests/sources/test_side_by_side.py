import threading
from dataclasses import dataclass

from gitops.sources.side_by_side import ask


@dataclass(frozen=True)
class Source:
    key: str
    slow: bool = True


def test_a_source_that_waits_lets_the_next_start_and_the_answers_keep_their_order():
    sources = [Source("cached"), Source("waits"), Source("plain", slow=False), Source("ends it")]
    both, shown = threading.Barrier(2, timeout=30), []

    def question(source):
        if source.key in ("waits", "ends it"):
            both.wait()
        return source.key

    answers = ask(sources, question, lambda *progress: shown.append(progress))

    assert list(answers.items()) == [(source, source.key) for source in sources]
    assert shown == [(0, 3), (1, 3), (2, 3), (3, 3)]
