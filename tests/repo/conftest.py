from tests.support.git import isolated_git  # noqa: F401
